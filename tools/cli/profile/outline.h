/* The top level of a pprof message, taken apart without decoding its entries.
 *
 * Unpacked whole, a profile takes ten times its size. So the reader unpacks one entry at a time. */
#pragma once

#include "tools/cli/common/file.h"

/* Profile's repeated fields that can be large, by their numbers. */
enum outline_table {
    OUTLINE_SAMPLES = 2,
    OUTLINE_MAPPINGS,
    OUTLINE_LOCATIONS,
    OUTLINE_FUNCTIONS,
    OUTLINE_STRINGS,
    OUTLINE_TABLES_END
};

struct span {
    const uint8_t *start;
    const uint8_t *end;
};

struct outline {
    struct blob rest; /* the other fields, as a Profile of their own */
    size_t counts[OUTLINE_TABLES_END];
    struct span unread[OUTLINE_TABLES_END];
};

/* `data` must outlive the outline. Free `rest.data` whether it succeeds or not. */
bool outline_scan(const uint8_t *data, size_t size, struct outline *outline, struct error *error);

/* The table's next entry. Call it at most counts[table] times. */
struct span outline_next(struct outline *outline, enum outline_table table);
