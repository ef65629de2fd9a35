/* The profiles that can be taken at once, by the names that they have in routes and bundles.
 * Ordinary threads only. */
#pragma once

#include "base/kind.h"
#include "profilers/report.h"

struct snapshot {
    const char *name;
    const char *description;
    enum kind kind; /* KIND_COUNT for one of the host's count profiles */
    enum { SNAPSHOT_PLAIN, SNAPSHOT_ALLOCS, SNAPSHOT_GOROUTINE } guise;
};

/* Moves on to the next by name, from one that starts zeroed. False after the last. */
bool snapshot_next(struct snapshot *snapshot);
bool snapshot_find(const char *name, struct snapshot *snapshot);

/* False when its kind is not being recorded. */
bool snapshot_is_on(const struct snapshot *snapshot);
/* For the holder of the dump lock. A kind that is off gives no rows, and a comment on how to turn it on. */
void snapshot_report(const struct snapshot *snapshot, struct pool *pool, struct report *report);

/* Appends it to `out`, and returns a problem or NULL. `debug` is 0 for pprof, and else picks a text form. */
const char *snapshot_write(const struct snapshot *snapshot, int64_t debug, const char *trigger,
                           struct bytes *out);
