/* A pool of separate heap blocks, so that ASan sees overruns, which can refuse one chosen allocation. */
#pragma once

#include <stdlib.h>

#include "encoder/bytes.h"

struct test_pool_block {
    _Alignas(16) struct test_pool_block *next;
};

struct test_pool {
    struct pool pool;
    struct test_pool_block *blocks;
    size_t calls;
    size_t bytes;
    size_t failing_call; /* counted from 1; 0: none */
};

static inline void *test_pool_alloc(struct pool *pool, size_t size)
{
    struct test_pool *self = (struct test_pool *)pool;
    struct test_pool_block *block =
        ++self->calls == self->failing_call ? NULL : calloc(1, sizeof *block + size);
    if (!block)
        return NULL;
    block->next = self->blocks;
    self->blocks = block;
    self->bytes += size;
    return block + 1;
}

static inline struct test_pool test_pool_new(size_t failing_call)
{
    return (struct test_pool){.pool = {test_pool_alloc}, .failing_call = failing_call};
}

static inline void test_pool_free(struct test_pool *pool)
{
    while (pool->blocks) {
        struct test_pool_block *block = pool->blocks;
        pool->blocks = block->next;
        free(block);
    }
}
