/* Ranges of addresses that do not overlap, in order: a skip list. Safe anywhere.
 *
 * It has a lock, which is held with signals blocked, for a few steps, and around no call to the host. So its
 * holder never waits for anything, and a handler or an allocator that holds its own locks may take it.
 * A list is whole after every store, so a forked child can use it whatever another thread was doing. */
#pragma once

#include "base/lock.h"
#include "base/signal_set.h"
#include "store/table.h"

/* A level has a quarter of the ranges of the one below, so this is enough for millions. */
enum { RANGES_LEVELS = 11 };

struct range {
    uintptr_t first; /* both are inclusive */
    uintptr_t last;
    table_counter *counters; /* these two are the caller's */
    uint64_t stamp;
};

/* Starts zeroed but for `arena.use`. */
struct ranges {
    struct arena arena;
    struct lock lock;
    signal_set holder_mask;
    struct ranges_node *_Atomic heads[RANGES_LEVELS];
    struct ranges_node *_Atomic spares;
};

/* False when the holder seems stuck. */
bool ranges_lock(struct ranges *ranges);
void ranges_unlock(struct ranges *ranges);
void ranges_after_fork(struct ranges *ranges);

/* The rest need the lock. */

/* The lowest range that has an address from `first` to `last`, or NULL. */
struct range *ranges_find(struct ranges *ranges, uintptr_t first, uintptr_t last);
/* Adds a copy of `range`, which overlaps no other. False when memory has run out. */
bool ranges_add(struct ranges *ranges, const struct range *range);
/* `range` is one that ranges_find gave. */
void ranges_remove(struct ranges *ranges, struct range *range);
