/* Names generated code from the map that JITs write for perf: lines of "START SIZE NAME", in hex. Where lines
 * overlap, the last one wins. Needs nothing from the host. */
#pragma once

#include "symbols/query.h"

/* Opens /tmp/perf-PID.map, if it is a regular file that belongs to us or to root. Negative otherwise. */
int perf_map_open(void);
/* Reads the map once, from where `fd` stands, which must be its start. */
void perf_map_name(int fd, const struct queries *queries);
