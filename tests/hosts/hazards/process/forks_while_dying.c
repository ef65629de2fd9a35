/* A thread keeps forking while its process dies of SIGTERM. Every child that was born can be ended the same
 * way. */
#include <sys/prctl.h>

#include "hazard.h"

static void *keep_forking(void *unused)
{
    for (int i = 0; i < 30; i++) {
        if (i == 3)
            kill(getpid(), SIGTERM);
        if (fork() == 0)
            for (;;)
                pause();
    }
    pause();
    return unused;
}

int main(void)
{
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    pid_t server = fork();
    if (server == 0) {
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        churn();
        join_thread(start_thread(keep_forking, NULL));
    }
    CHECK(wait_status(server) == SIGTERM && kill(-server, SIGTERM) == 0);
    pid_t orphan;
    for (int status, waits = 0; (orphan = waitpid(-1, &status, WNOHANG)) >= 0 && waits < 30000;) {
        CHECK(orphan == 0 || status == SIGTERM);
        waits += orphan == 0 && usleep(1000) == 0;
    }
    CHECK(orphan < 0 || kill(-server, SIGKILL) != 0);
    return finish();
}
