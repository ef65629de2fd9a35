/* Signal dispositions, masks, stacks and waits. glibc's older functions reach sigaction without passing our
 * hook, so they are written out here in terms of it. */
#include <pthread.h>
#include <unistd.h>

#include "hooks/blocking.h"
#include "process/dispositions.h"
#include "process/masks.h"
#include "process/signal_stack.h"
#include "process/startup.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

EXPORT int __sigaction(int number, const struct sigaction *action, struct sigaction *old);
EXPORT sighandler_t bsd_signal(int number, sighandler_t handler);
EXPORT void __monstartup(unsigned long low, unsigned long high);
EXPORT void monstartup(unsigned long low, unsigned long high);

/* Signals for which siginterrupt has asked that `signal` not restart calls. */
static _Atomic signal_set signals_interrupting;

static bool signals_is_valid(int number)
{
    return number >= 1 && number < NSIG;
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return dispositions_change(number, action, old);
}

int __sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return dispositions_change(number, action, old);
}

static sighandler_t signals_install(int number, sighandler_t handler, int flags, bool masks_itself)
{
    if (handler == SIG_ERR || !signals_is_valid(number)) {
        errno = EINVAL;
        return SIG_ERR;
    }
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
    signal_set_store(&action.sa_mask, masks_itself ? SIGNAL_BIT(number) : 0);
    return dispositions_change(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    bool interrupts = signals_is_valid(number) && (signals_interrupting & SIGNAL_BIT(number));
    return signals_install(number, handler, interrupts ? 0 : SA_RESTART, true);
}

sighandler_t bsd_signal(int number, sighandler_t handler)
{
    return signal(number, handler);
}

EXPORT sighandler_t ssignal(int number, sighandler_t handler)
{
    return signal(number, handler);
}

EXPORT sighandler_t sysv_signal(int number, sighandler_t handler)
{
    return signals_install(number, handler, (int)(SA_RESETHAND | SA_NODEFER | SA_INTERRUPT), false);
}

EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return sysv_signal(number, handler);
}

EXPORT int sigignore(int number)
{
    return signals_install(number, SIG_IGN, 0, false) == SIG_ERR ? -1 : 0;
}

EXPORT sighandler_t sigset(int number, sighandler_t handler)
{
    sigset_t named = {0}, mask;
    struct sigaction old;
    if (sigaddset(&named, number) != 0 || dispositions_change(number, NULL, &old) != 0 ||
        (handler != SIG_HOLD && signals_install(number, handler, 0, false) == SIG_ERR))
        return SIG_ERR;
    masks_change(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &named, &mask);
    return sigismember(&mask, number) ? SIG_HOLD : old.sa_handler;
}

EXPORT int siginterrupt(int number, int interrupts)
{
    struct sigaction action;
    if (dispositions_change(number, NULL, &action) != 0)
        return -1;
    if (interrupts) {
        signals_interrupting |= SIGNAL_BIT(number);
        action.sa_flags &= ~SA_RESTART;
    } else {
        signals_interrupting &= ~SIGNAL_BIT(number);
        action.sa_flags |= SA_RESTART;
    }
    return dispositions_change(number, &action, NULL);
}

/* A program built with -pg starts with one of these, and libc takes SIGPROF inside. */
void __monstartup(unsigned long low, unsigned long high)
{
    /* A library's _init may get here before our constructor. At exit libc puts back the handler that it finds
     * now, and a tick must not meet the default one. */
    startup_finish();
    NEXT(__monstartup)(low, high);
    dispositions_adopt_prof();
}

void monstartup(unsigned long low, unsigned long high)
{
    __monstartup(low, high);
}

EXPORT int profil(unsigned short *buffer, size_t size, size_t offset, unsigned scale)
{
    int result = NEXT(profil)(buffer, size, offset, scale);
    dispositions_adopt_prof();
    return result;
}

EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return masks_change(how, set, old);
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    int error = masks_change(how, set, old);
    if (error)
        errno = error;
    return error ? -1 : 0;
}

EXPORT int sigaltstack(const stack_t *wanted, stack_t *old)
{
    return signal_stack_change(wanted, old);
}

/* A host that waits for every signal would get ours too. */
static int signals_wait(const sigset_t *set, siginfo_t *info, const struct timespec *time)
{
    __auto_type real = NEXT(sigtimedwait);
    struct blocking_timeout timeout = blocking_timeout(time);
    for (;; time = blocking_time_left(&timeout)) {
        siginfo_t taken;
        int number = BLOCKING_RESUMED(handlers_excuse_wake(real(set, &taken, time)),
                                      time = blocking_time_left(&timeout));
        if (number == SIGPROF && handlers_take_prof(&taken))
            continue;
        if (number > 0 && info)
            *info = taken;
        return number;
    }
}

EXPORT int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *time)
{
    return BLOCKING_CALL(WAIT_SLEEP, NULL, signals_wait(set, info, time), true);
}

EXPORT int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
    return BLOCKING_CALL(WAIT_SLEEP, NULL, signals_wait(set, info, NULL), true);
}

EXPORT int sigwait(const sigset_t *set, int *taken)
{
    int number;
    do
        number = BLOCKING_CALL(WAIT_SLEEP, NULL, signals_wait(set, NULL, NULL), true);
    while (number < 0 && errno == EINTR);
    if (number < 0)
        return errno;
    *taken = number;
    return 0;
}
