/* Unzips gzip data, up to FILE_MAX_INPUT. */
#pragma once

#include "tools/cli/common/file.h"

bool gunzip_recognizes(const void *data, size_t size);
/* On failure there is nothing to free. */
bool gunzip(const void *data, size_t size, struct blob *plain, struct error *error);
