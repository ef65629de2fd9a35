/* As Python's subprocess does, a vfork child resets handlers and masks in the memory that it shares with its
 * parent. The parent's stay as they were. */
#include "hazard.h"

static const int taken[] = {SIGPROF, SIGUSR2, SIGTERM};
static volatile sig_atomic_t calls;

static void count_call(UNUSED int number)
{
    calls++;
}

NAMED static void reset_and_leave(bool by_exec)
{
    sigset_t all;
    sigfillset(&all);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &all, NULL);
    execl(by_exec ? "/bin/true" : "/no/such/program", "true", NULL);
    _exit(0);
}

NAMED static void run_child(bool by_exec)
{
    pid_t child = vfork();
    if (child == 0)
        reset_and_leave(by_exec);
    CHECK(wait_status(child) == 0);
}

int main(void)
{
    for (int i = 0; i < COUNT(taken); i++)
        set_handler(taken[i], count_call, 0);
    run_child(false);
    run_child(true);
    for (int i = 0; i < COUNT(taken); i++) {
        CHECK(!is_blocked(taken[i]) && raise(taken[i]) == 0 && calls == i + 1);
        CHECK(signal(taken[i], SIG_DFL) == count_call);
    }
    return finish();
}
