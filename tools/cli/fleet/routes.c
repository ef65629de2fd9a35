#include "tools/cli/fleet/routes.h"

#include <string.h>

const struct route routes[ROUTE_COUNT] = {
    {"profile", "cpu", "cpu", ROUTE_WINDOW, "CPU time, over 30 s or ?seconds=N"},
    {"wall", "wall", "wall", ROUTE_WINDOW, "Time running or not, over 30 s or ?seconds=N"},
    {"heap", "heap", "inuse_space", ROUTE_SINCE_START, "Live memory, and all that was allocated"},
    {"allocs", "heap", "alloc_space", ROUTE_SINCE_START, "The same, showing allocations first"},
    {"block", "block", "delay", ROUTE_SINCE_START, "Waits, on the waiter's stack"},
    {"mutex", "mutex", "delay", ROUTE_SINCE_START, "Waits, on the lock holder's stack"},
    {"threadcreate", "threadcreate", "threadcreate", ROUTE_SINCE_START, "Where threads were created"},
    {"mmap", "mmap", "inuse_space", ROUTE_SINCE_START, "Anonymous mappings"},
    {"peak", "peak", "inuse_space", ROUTE_NOW, "Each process's live heap at its highest"},
    {"threads", "threads", "threads", ROUTE_NOW, "Every thread's stack"},
    {"goroutine", "threads", "goroutine", ROUTE_NOW, "The same, under Go's name"},
};

const struct route *route_find(const char *name)
{
    for (size_t i = 0; i < ROUTE_COUNT; i++) {
        if (strcmp(routes[i].name, name) == 0 || strcmp(routes[i].kind, name) == 0)
            return &routes[i];
    }
    return NULL;
}
