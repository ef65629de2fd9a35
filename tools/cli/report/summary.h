/* A few lines on one profile, for the end of `profshim run`. */
#pragma once

#include <stdio.h>

#include "tools/cli/source/source.h"

/* Prints "TITLE: TOTAL", each program's share when there are several, and the `rows` functions with the
 * largest flat values. `sample_type` may be NULL for the default. Prints nothing, and returns false, when all
 * is zero. */
bool summary_print(FILE *out, const char *title, const struct source *source, const char *sample_type,
                   size_t rows);
