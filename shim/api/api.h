/* What the functions behind profshim.h share. api.c has their table. */
#pragma once

#include <stdbool.h>

/* Starts the shim if a constructor got here before ours, and takes on the calling thread. False when it is
 * not recording: the call then does what it would without the shim. */
bool api_enter(void);

/* Whether `text` is a name, as profshim.h defines it. */
bool api_is_name(const char *text);
