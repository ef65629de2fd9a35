/* What makes the shim write files. Requests are safe anywhere: they wake the background thread, or do the
 * dump on the spot where there is none. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Sets up the timers that the settings ask for. */
void triggers_start(void);
void triggers_after_fork(void);

void triggers_request_signal(void);
void triggers_request_growth(void);
/* From `profshim snapshot`. */
void triggers_request_snapshot(uint32_t nonce);

/* The last dump of the run, on the calling thread, after any that were requested and not yet done. */
void triggers_finish(bool is_before_exec);
