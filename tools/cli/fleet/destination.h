/* Makes sure of where output will go, before the long wait for it. */
#pragma once

#include "tools/cli/common/error.h"

/* Whether a file could be written at `path`, so that a typo does not cost a whole recording. */
bool destination_check_file(const char *path, struct error *error);

/* Creates a directory and its parents, if need be. */
bool destination_make_directory(const char *path, struct error *error);
