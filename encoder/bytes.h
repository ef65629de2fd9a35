/* Memory for the encoders, and a growing byte buffer on top of it.
 *
 * Nothing in encoder/ calls malloc, uses stdio or takes a lock, so it runs wherever its pool does. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Hands out zeroed, 16-byte aligned blocks, or NULL. The owner frees them all at once. */
struct pool {
    void *(*alloc)(struct pool *pool, size_t size);
};

static inline void *pool_alloc(struct pool *pool, size_t size)
{
    return pool->alloc(pool, size);
}

/* Start as {.pool = pool}. Once the pool runs out, `failed` stays set and appends do nothing. */
struct bytes {
    struct pool *pool;
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
};

/* Grows the buffer by `size` bytes and returns them for the caller to fill, or NULL. */
void *bytes_extend(struct bytes *bytes, size_t size);
void bytes_append(struct bytes *bytes, const void *data, size_t size);
/* Appends a string without its terminator. */
void bytes_append_string(struct bytes *bytes, const char *string);
