/* The JSON of /debug/vars, which is also a bundle's `expvar`. Ordinary threads only. */
#pragma once

#include "http/consultation.h"

/* Whether a variable of this name would clash with a member of ours. */
bool vars_reserves(const char *name);

/* Appends it, with the answers of a consultation that has finished. A variable with no answer is null, and
 * `profshim.missing` says why. */
void vars_write(const struct consultation *consultation, struct bytes *out);
