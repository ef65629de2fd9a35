/* How much measuring stands behind a value.
 *
 * A profile holds estimates, scaled up from what was sampled. Undoing the scaling gives the raw count:
 * exactly for CPU time, and nearly for the heap and for waits. */
#pragma once

#include "tools/cli/source/source.h"

struct evidence {
    double samples;
    double variance; /* of the value, in its unit squared; 0 when it is exact */
};

struct evidence_model {
    enum {
        EVIDENCE_NONE,
        EVIDENCE_EXACT,
        EVIDENCE_TICKS,
        EVIDENCE_PERIODS,
        EVIDENCE_HEAP,
        EVIDENCE_WAITS
    } method;
    bool is_estimate;
    size_t column;
    size_t count_column, amount_column; /* such as inuse_objects and inuse_space */
    double period;
    double scale;
};

/* `raw_samples` is the count that the files themselves state, or 0. */
struct evidence_model evidence_model_for(const struct profile *profile, size_t column, uint64_t raw_samples);
struct evidence evidence_of(const struct evidence_model *model, const struct profile_sample *sample);

static inline void evidence_add(struct evidence *sum, struct evidence more)
{
    sum->samples += more.samples;
    sum->variance += more.variance;
}

/* A whole number, and at least 1 when there is anything. */
double evidence_count(struct evidence evidence);
