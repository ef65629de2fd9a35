#include "output/exclusive.h"

#include <errno.h>

#include "base/clock.h"
#include "base/lock.h"
#include "base/pages.h"
#include "base/signal_set.h"
#include "output/stack_switch.h"
#include "profilers/cpu.h"
#include "profilers/sample.h"

#define EXCLUSIVE_PATIENCE (5 * CLOCK_SECOND)
enum { EXCLUSIVE_STACK_SIZE = 256 * 1024 };

static struct lock exclusive_lock;
static char *exclusive_stack;
static THREAD_LOCAL signal_set exclusive_unblocked;

static bool exclusive_run_locked(void (*job)(void *), void *context)
{
    if (!exclusive_stack)
        exclusive_stack = pages_map(EXCLUSIVE_STACK_SIZE);
    if (!exclusive_stack)
        return false;
    bool was_busy = sample_is_busy;
    sample_is_busy = true;
    int64_t start_ns = thread_self ? clock_read(CLOCK_THREAD_CPUTIME_ID) : 0;
    stack_switch_call(context, job, exclusive_stack + EXCLUSIVE_STACK_SIZE);
    if (thread_self)
        cpu_exclude(clock_read(CLOCK_THREAD_CPUTIME_ID) - start_ns);
    sample_is_busy = was_busy;
    return true;
}

bool exclusive_run(void (*job)(void *context), void *context)
{
    int saved_errno = errno;
    signal_set mask = signal_set_apply(SIG_BLOCK, ~exclusive_unblocked);
    bool has_run = false;
    if (thread_self)
        thread_self->dump_site = UNWIND_CALLER();
    if (lock_acquire(&exclusive_lock, EXCLUSIVE_PATIENCE)) {
        has_run = exclusive_run_locked(job, context);
        lock_release(&exclusive_lock);
    }
    signal_set_apply(SIG_SETMASK, mask);
    errno = saved_errno;
    return has_run;
}

void exclusive_let_through(int signal)
{
    exclusive_unblocked |= SIGNAL_BIT(signal);
}

void exclusive_after_fork(void)
{
    exclusive_lock = (struct lock){0};
}
