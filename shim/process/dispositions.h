/* Signal dispositions. The host sees, and its children inherit, only those that it set. Safe anywhere.
 *
 * - SIGPROF is always ours in the kernel; the host's disposition is kept here, and applied to its own
 * signals.
 * - The snapshot signal, SIGINT, SIGTERM and SIGHUP are ours while the host leaves them at their default.
 * - The host's handlers for other than faults are entered through handlers_relay, so that a call that was
 *   interrupted can tell whether the host was meant to notice. */
#pragma once

#include <stdbool.h>

#include "base/signal_set.h"

struct disposition {
    void *handler; /* SIG_DFL, SIG_IGN or a function */
    int flags;
    signal_set mask;
};

void dispositions_start(void);
/* Gives back the defaults that no longer are ours to take: the shim has gone passive, or become pid 1. */
void dispositions_withdraw(void);
/* Takes a SIGPROF handler that libc installed behind our back for the host's. */
void dispositions_adopt_prof(void);

/* sigaction, as the host sees it. */
int dispositions_change(int signal, const struct sigaction *action, struct sigaction *old);

bool dispositions_host_handles_prof(void);
/* The host's disposition for a signal that is being delivered to it. One that is to be used once is reset. */
struct disposition dispositions_deliver(int signal);
/* Sets the kernel's disposition, with every signal blocked during a handler. */
void dispositions_force(int signal, void *handler, int flags);

/* Ignores SIGPROF for real if the host ignores it, for a program about to inherit that. Says whether it did.
 */
bool dispositions_reveal(void);
void dispositions_conceal(void);
