/* Numbers distinct byte strings 1..N in the order in which they are first seen. */
#pragma once

#include "encoder/bytes.h"

/* Start as {.pool = pool}. */
struct intern_table {
    struct pool *pool;
    struct intern_slot *slots;
    size_t capacity; /* zero or a power of two */
    uint32_t count;
};

/* The number of `key`, which is copied, or 0 when the pool is out of memory. */
uint32_t intern_add(struct intern_table *table, const void *key, size_t size, bool *is_new);
