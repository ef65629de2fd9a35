/* A busy process becomes a busy program that has no shim, which must inherit no tick, timer or mask. */
#include <sys/time.h>

#include "hazard.h"

static void *spin_until_exec(void *unused)
{
    spin_ms(60000);
    return unused;
}

static int run_as_successor(bool blocked)
{
    struct itimerval timer;
    sigset_t pending;
    CHECK(getitimer(ITIMER_PROF, &timer) == 0 && timer.it_interval.tv_usec == 0);
    CHECK(is_blocked(SIGPROF) == blocked && !is_blocked(SIGUSR2) && !is_blocked(SIGTERM));
    CHECK(sigpending(&pending) == 0 && !sigismember(&pending, SIGPROF));
    CHECK(signal(SIGPROF, SIG_DFL) == SIG_DFL);
    change_mask(SIG_UNBLOCK, SIGPROF);
    spin_ms(2);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return run_as_successor(strcmp(argv[1], "blocked") == 0);
    for (int i = 0; i < 24; i++) {
        pid_t child = fork();
        if (child == 0) {
            if (i % 2)
                change_mask(SIG_BLOCK, SIGPROF);
            if (i % 3 == 0)
                start_thread(spin_until_exec, NULL);
            spin_ms(i / 4.0);
            execle(argv[0], argv[0], i % 2 ? "blocked" : "open", NULL, (char *[]){NULL});
            _exit(127);
        }
        CHECK(wait_status(child) == 0);
    }
    return finish();
}
