/* Uses SIGPROF as PHP does, for a time limit, and then from a POSIX timer. Each fires exactly once. */
#include <sys/time.h>

#include "hazard.h"

static volatile sig_atomic_t calls, code, value;

static void on_limit(UNUSED int number, siginfo_t *info, void *context)
{
    CHECK(context && is_blocked(SIGPROF) && is_blocked(SIGUSR1) && !is_blocked(SIGTERM));
    code = info->si_code;
    value = info->si_value.sival_int;
    calls++;
}

static void spin_until_call(int wanted)
{
    while (calls < wanted && within_cpu_ms(2000))
        spin_ms(1);
    spin_ms(5);
    CHECK(calls == wanted);
}

int main(void)
{
    struct sigaction action = {
        .sa_sigaction = on_limit, .sa_flags = SA_SIGINFO, .sa_mask = only_signal(SIGUSR1)};
    CHECK(sigaction(SIGPROF, &action, NULL) == 0);
    for (int i = 1; i <= 5; i++) {
        CHECK(setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 10000}, NULL) == 0);
        spin_until_call(i);
        CHECK(code == SI_KERNEL);
    }
    struct sigevent event = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF, .sigev_value.sival_int = 9};
    timer_t timer;
    CHECK(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 10000000}, NULL) == 0);
    spin_until_call(6);
    CHECK(code == SI_TIMER && value == 9);
    return finish();
}
