/* Whole files in and out. Errors name the file. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "tools/cli/common/error.h"

/* No input may be larger, before or after unzipping. */
#define FILE_MAX_INPUT_MIB 512
#define FILE_MAX_INPUT ((size_t)FILE_MAX_INPUT_MIB << 20)

/* `data` is the caller's to free(). */
struct blob {
    uint8_t *data;
    size_t size;
};

/* "-" is standard input. A NUL follows the data. */
bool file_read(const char *path, struct blob *blob, struct error *error);

/* What to call that input in a message. */
const char *file_input_name(const char *path);

/* Replaces `path` whole or not at all. "-" is standard output; a device or a pipe is written as it is. */
bool file_write(const char *path, const void *data, size_t size, struct error *error);

/* What follows the last slash. */
const char *file_base_name(const char *path);
