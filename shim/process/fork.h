/* fork: the child becomes a run of its own. Nothing is locked across it, since the tables are lock-free and
 * the child drops whatever another thread may have been changing. */
#pragma once

#include <stdbool.h>

/* Registers the atfork handlers, which daemon(3) runs too. Ordinary thread. */
void fork_start(void);

/* The same steps, for a fork that runs no handlers. Safe anywhere: the child gets no background thread. */
void fork_before(void);
void fork_after(bool is_child);

/* Libraries' fork handlers run in the child before ours. If one is running, the child's run begins now. Call
 * before starting a thread, which must not find the parent's state. */
void fork_catch_up(void);
