/* What each route under /debug/pprof/ gives. */
#pragma once

#include <stdbool.h>

enum route_span {
    ROUTE_WINDOW,      /* what happened while it was asked */
    ROUTE_SINCE_START, /* counters, perhaps beside live values */
    ROUTE_NOW,
};

struct route {
    const char *name;        /* the last part of the path */
    const char *kind;        /* of the files with the same data */
    const char *sample_type; /* one that every such profile has, Go's too */
    enum route_span span;
    const char *description;
};

enum { ROUTE_COUNT = 11 };
extern const struct route routes[ROUTE_COUNT];

/* By name, or else by kind. NULL when there is none. */
const struct route *route_find(const char *name);
