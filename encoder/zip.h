/* Writes a zip file whose entries are stored, since most of what goes in is compressed already. */
#pragma once

#include "encoder/bytes.h"

/* Sizes and offsets have 32 bits. The caller keeps all the names and contents together below this. */
#define ZIP_MAX_CONTENT ((size_t)INT32_MAX)

struct zip_entry {
    const char *name; /* ASCII */
    const void *data;
    size_t size;
};

/* When the entries were made. */
struct zip_date {
    int year, month, day, hour, minute, second;
};

/* Appends the whole file, of fewer than 65535 entries. False when memory ran out. */
bool zip_append(struct bytes *out, const struct zip_entry *entries, size_t count, struct zip_date date);
