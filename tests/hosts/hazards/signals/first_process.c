/* The first process of a pid namespace ignores signals that it has no handler for. Two such processes have
 * the same pid, as in containers that share a volume. */
#include <sched.h>

#include "hazard.h"

static int run_as_first(void)
{
    CHECK(getpid() == 1);
    CHECK(raise(SIGTERM) == 0 && raise(SIGINT) == 0 && raise(SIGHUP) == 0 && raise(SIGPROF) == 0);
    return finish();
}

static int make_namespace(char *self)
{
    skip_unless(unshare(CLONE_NEWPID) == 0 || unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0, "pid namespaces");
    pid_t first = fork();
    if (first == 0)
        exit(self ? execl(self, self, "first", NULL) : run_as_first());
    return wait_status(first) != 0;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return run_as_first();
    for (int i = 0; i < 2; i++) {
        pid_t child = fork();
        if (child == 0)
            exit(make_namespace(i ? argv[0] : NULL));
        int status = wait_status(child);
        if (status)
            return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
    }
    return finish();
}
