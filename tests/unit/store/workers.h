/* Runs one function on several threads at once. */
#pragma once

#include <pthread.h>

#include "tests/unit/support/unit.h"

enum { WORKERS = 4 };

struct workers {
    pthread_t threads[WORKERS];
};

/* Each gets its index as the argument. */
static inline void workers_start(struct workers *workers, void *(*work)(void *))
{
    for (uintptr_t i = 0; i < WORKERS; i++)
        assert_int_equal(pthread_create(&workers->threads[i], NULL, work, (void *)i), 0);
}

/* A worker returns NULL when all was well. */
static inline void workers_join(struct workers *workers)
{
    for (size_t i = 0; i < WORKERS; i++) {
        void *result;
        pthread_join(workers->threads[i], &result);
        assert_null(result);
    }
}
