/* Signal sets as the kernel has them, one bit a signal, and the calling thread's true mask. Safe anywhere. */
#pragma once

#include <signal.h>
#include <stdint.h>

#include "base/sys.h"

typedef uint64_t signal_set;

#define SIGNAL_BIT(number) ((signal_set)1 << ((number)-1))
#define SIGNAL_SET_ALL (~(signal_set)0)
/* glibc cancels threads with the first, and with the second makes every thread follow a setuid. */
#define SIGNAL_GLIBC_CANCEL 32
#define SIGNAL_GLIBC_SETXID 33

static inline signal_set signal_set_of(const sigset_t *set)
{
    return set->__val[0];
}

static inline void signal_set_store(sigset_t *set, signal_set signals)
{
    set->__val[0] = signals;
}

/* As sigprocmask. Returns the mask from before. */
static inline signal_set signal_set_apply(int how, signal_set signals)
{
    signal_set previous = 0;
    sys_call(SYS_rt_sigprocmask, how, &signals, &previous, sizeof signals);
    return previous;
}
