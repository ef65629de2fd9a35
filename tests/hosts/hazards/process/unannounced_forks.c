/* Makes children in ways that run no atfork handler, while another thread is sampled, and from a handler. */
#include <sched.h>
#include <stdatomic.h>

#include "hazard.h"

static atomic_bool stop;

static int work_in_child(UNUSED void *unused)
{
    signal(SIGTERM, SIG_DFL);
    spin_ms(2);
    _exit(3);
}

static void fork_in_handler(UNUSED int number)
{
    pid_t child = fork();
    if (child == 0)
        work_in_child(NULL);
    CHECK(WEXITSTATUS(wait_status(child)) == 3);
}

static void *keep_dumping(void *unused)
{
    while (!stop) {
        churn();
        ask_for_snapshot();
        usleep(10000);
    }
    return unused;
}

static void fork_in_every_way(void)
{
    static char stack[65536] __attribute__((aligned(16)));
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        work_in_child(NULL);
    CHECK(WEXITSTATUS(wait_status(child)) == 3);
    int sharing[] = {0, CLONE_VM | CLONE_VFORK};
    for (int i = 0; i < COUNT(sharing); i++) {
        child = clone(work_in_child, stack + sizeof stack, sharing[i] | SIGCHLD, NULL);
        CHECK(WEXITSTATUS(wait_status(child)) == 3);
    }
}

int main(void)
{
    set_handler(SIGUSR1, fork_in_handler, 0);
    raise(SIGUSR1);
    fork_in_every_way();
    pthread_t dumper = start_thread(keep_dumping, NULL);
    for (int i = 0; i < 5; i++)
        fork_in_every_way();
    stop = true;
    join_thread(dumper);
    return finish();
}
