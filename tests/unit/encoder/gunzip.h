#pragma once

#include "encoder/bytes.h"

/* The content of `file`, in its pool. Fails the test unless `file` is exactly one sound gzip file. */
struct bytes gunzip(const struct bytes *file);
