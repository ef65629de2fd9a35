/* Random numbers for sampling, from a stream for each thread. Safe anywhere; not for secrets. */
#pragma once

#include <stdint.h>

/* Call at start-up and in a forked child, so that no two processes share a stream. */
void random_seed(void);
uint64_t random_next(void);

/* Uniform in [0, bound). */
static inline uint64_t random_below(uint64_t bound)
{
    return (uint64_t)(((unsigned __int128)random_next() * bound) >> 64);
}
