/* The background thread's descriptor table. */
#pragma once

#include <stdbool.h>

/* Gives the calling thread an empty table of its own. False where the kernel or a sandbox refuses, and the
 * thread goes on sharing the host's. */
bool descriptors_make_private(void);
