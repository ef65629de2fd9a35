/* Asks the host for what only it can say: its allocator's figures, its variables and its data sources.
 *
 * Each question is a call into the host, which may never return. The background thread therefore has them
 * made by output/errand.h, one at a time, and gives up on one that takes too long. A thread of the host's own
 * makes them itself. */
#pragma once

#include "http/published.h"

enum consultation_subject { CONSULTATION_ALLOCATOR, CONSULTATION_VARIABLE, CONSULTATION_SOURCE };

struct consultation_answer {
    enum consultation_subject subject;
    char name[PROFSHIM_NAME_MAX + 1];
    struct bytes content; /* the allocator's is a JSON object, indented to stand in `memstats` */
    const char *problem;
};

struct consultation {
    struct consultation_answer *answers; /* the allocator's, then the variables and the sources by name */
    size_t count;
    size_t answered;
    bool is_direct;
};

/* Lists the questions, up to those on `last_subject`. `is_direct`: the caller is not the background thread.
 * False when the pool is out of memory. */
bool consultation_begin(struct consultation *consultation, struct pool *pool,
                        enum consultation_subject last_subject, bool is_direct);
/* Returns 0 once each has its content or its problem, and until then when to call again at the latest. */
int64_t consultation_step(struct consultation *consultation, int64_t now_ns);
/* Call before its memory goes, finished or not. */
void consultation_end(struct consultation *consultation);

void consultation_after_fork(void);
