/* What the targets for the sources of names share: a file of the input, and addresses to name. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbols/query.h"
#include "tests/unit/support/test_pool.h"

enum { SYMBOL_QUERIES_COUNT = 96, SYMBOL_QUERIES_STEP = 53 };

/* Calls `name` with a descriptor that it must close. */
static void symbol_queries_run(const uint8_t *data, size_t size,
                               void (*name)(int fd, const struct queries *queries))
{
    static struct query_space space;
    struct query items[SYMBOL_QUERIES_COUNT];
    struct test_pool pool = test_pool_new(0);
    space.pool = &pool.pool;
    for (size_t i = 0; i < SYMBOL_QUERIES_COUNT; i++)
        items[i] = (struct query){.address = (i + 1) * SYMBOL_QUERIES_STEP};
    int fd = memfd_create("input", 0);
    if (pwrite(fd, data, size, 0) != (ssize_t)size)
        abort();
    name(fd, &(struct queries){items, SYMBOL_QUERIES_COUNT, &space});
    for (size_t i = 0; i < SYMBOL_QUERIES_COUNT; i++) {
        const struct symbol *symbol = &items[i].symbol;
        if (symbol->name && (!symbol->name[0] || strlen(symbol->name) >= QUERY_BUFFER_SIZE ||
                             symbol->start > items[i].address))
            abort();
    }
    test_pool_free(&pool);
}
