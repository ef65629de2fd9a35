/* Takes the signal named by the argument for itself, and gets each one as POSIX says it should. */
#include <poll.h>

#include "hazard.h"

static int number;
static __thread volatile sig_atomic_t calls, blocked_inside;

static void count_call(UNUSED int ignored)
{
    calls++;
    blocked_inside = is_blocked(number);
}

static void *take_directed_signals(void *unused)
{
    for (int i = 1; i <= 200; i++)
        CHECK(pthread_kill(pthread_self(), number) == 0 && calls == i && blocked_inside);
    spin_ms(15);
    CHECK(calls == 200);
    return unused;
}

static void hold_while_blocked(void)
{
    sigset_t pending, none;
    sigemptyset(&none);
    for (int by_suspending = 0; by_suspending < 2; by_suspending++) {
        calls = 0;
        change_mask(SIG_BLOCK, number);
        spin_ms(15);
        CHECK(sigpending(&pending) == 0 && !sigismember(&pending, number));
        kill(getpid(), number);
        spin_ms(15);
        CHECK(calls == 0 && sigpending(&pending) == 0 && sigismember(&pending, number));
        if (by_suspending)
            CHECK(sigsuspend(&none) == -1 && calls == 1 && is_blocked(number));
        change_mask(SIG_UNBLOCK, number);
        CHECK(calls == 1);
    }
}

/* Often enough for ticks to fall due inside the call. */
static void suspend_many_times(void)
{
    sigset_t none;
    sigemptyset(&none);
    change_mask(SIG_BLOCK, number);
    for (double end = clock_ms(CLOCK_THREAD_CPUTIME_ID) + 60; within_cpu_ms(end);) {
        calls = 0;
        kill(getpid(), number);
        CHECK(sigsuspend(&none) == -1 && calls == 1);
    }
    change_mask(SIG_UNBLOCK, number);
}

static void send_in_ms(int delay)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    struct itimerspec when = {{0, delay * 1000000L}, {0, delay * 1000000L}};
    static timer_t timer;
    if (delay)
        CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
              timer_settime(timer, 0, &when, NULL) == 0);
    else
        timer_delete(timer);
}

static void interrupt_waits(void)
{
    int ends[2];
    char byte;
    CHECK(pipe(ends) == 0);
    send_in_ms(5);
    CHECK(sleep(30) > 0);
    CHECK(poll(NULL, 0, 30000) == -1 && errno == EINTR);
    CHECK(read(ends[0], &byte, 1) == -1 && errno == EINTR);
    send_in_ms(0);
}

int main(UNUSED int argc, char **argv)
{
    number = atoi(argv[1]);
    set_handler(number, count_call, 0);
    interrupt_waits();
    hold_while_blocked();
    suspend_many_times();
    thread_body *bodies[] = {take_directed_signals, take_directed_signals};
    run_together(bodies, COUNT(bodies));

    calls = 0;
    set_handler(number, count_call, SA_RESETHAND | SA_NODEFER);
    spin_ms(15);
    CHECK(raise(number) == 0 && calls == 1 && !blocked_inside);
    CHECK(signal(number, SIG_IGN) == SIG_DFL);
    CHECK(raise(number) == 0 && calls == 1);
    return finish();
}
