#include "store/ranges.h"

#include "base/clock.h"
#include "base/compiler.h"
#include "base/random.h"

#define RANGES_PATIENCE (2 * CLOCK_SECOND)

typedef struct range *_Atomic ranges_link;

bool ranges_lock(struct ranges *ranges)
{
    signal_set mask = signal_set_apply(SIG_BLOCK, SIGNAL_SET_ALL);
    if (!lock_acquire(&ranges->lock, RANGES_PATIENCE)) {
        signal_set_apply(SIG_SETMASK, mask);
        return false;
    }
    ranges->holder_mask = mask;
    return true;
}

void ranges_unlock(struct ranges *ranges)
{
    signal_set mask = ranges->holder_mask;
    lock_release(&ranges->lock);
    signal_set_apply(SIG_SETMASK, mask);
}

void ranges_after_fork(struct ranges *ranges)
{
    ranges->lock = (struct lock){0};
}

static void ranges_set(ranges_link *link, struct range *range)
{
    atomic_store_explicit(link, range, memory_order_release);
}

/* At each level, the link to the first range that ends at or after `address`. */
static void ranges_search(struct ranges *ranges, uintptr_t address, ranges_link *path[RANGES_LEVELS])
{
    ranges_link *links = ranges->heads;
    for (size_t level = RANGES_LEVELS; level--;) {
        for (struct range *range; (range = links[level]) && range->last < address;)
            links = range->next;
        path[level] = &links[level];
    }
}

struct range *ranges_find(struct ranges *ranges, uintptr_t first, uintptr_t last)
{
    ranges_link *path[RANGES_LEVELS];
    ranges_search(ranges, first, path);
    struct range *range = *path[0];
    return range && range->first <= last ? range : NULL;
}

/* Any spare will do, and theirs are the right heights already. */
static struct range *ranges_new(struct ranges *ranges)
{
    struct range *range = ranges->spares;
    if (range) {
        ranges_set(&ranges->spares, range->next[0]);
        return range;
    }
    size_t levels = 1 + (size_t)__builtin_ctzl(random_next() | UINT64_C(1) << 2 * (RANGES_LEVELS - 1)) / 2;
    range = arena_alloc(&ranges->arena, sizeof *range + levels * sizeof(ranges_link));
    if (range)
        range->levels = levels;
    return range;
}

bool ranges_add(struct ranges *ranges, const struct range *range)
{
    struct range *copy = ranges_new(ranges);
    if (!copy)
        return false;
    *copy = (struct range){range->first, range->last, range->counters, range->stamp, copy->levels};
    ranges_link *path[RANGES_LEVELS];
    ranges_search(ranges, range->first, path);
    for (size_t level = 0; level < copy->levels; level++) {
        ranges_set(&copy->next[level], *path[level]);
        ranges_set(path[level], copy);
    }
    return true;
}

void ranges_remove(struct ranges *ranges, struct range *range)
{
    ranges_link *path[RANGES_LEVELS];
    ranges_search(ranges, range->first, path);
    for (size_t level = range->levels; level--;) {
        if (*path[level] == range)
            ranges_set(path[level], range->next[level]);
    }
    ranges_set(&range->next[0], ranges->spares);
    ranges_set(&ranges->spares, range);
}
