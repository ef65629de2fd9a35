/* The old way to put a time limit on a call: the handler jumps out of whatever was running. */
#include <poll.h>
#include <semaphore.h>
#include <setjmp.h>
#include <sys/time.h>

#include "hazard.h"

static sigjmp_buf timed_out;

static void jump(UNUSED int number)
{
    siglongjmp(timed_out, 1);
}

NAMED static void run_until_alarm(int way)
{
    if (sigsetjmp(timed_out, 1))
        return;
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 300}, NULL) == 0);
    if (way == 0)
        sleep(30);
    if (way == 1)
        poll(NULL, 0, 30000);
    if (way == 2)
        ask_for_snapshot();
    for (;;)
        KEEP_FRAME();
}

int main(void)
{
    set_handler(SIGALRM, jump, 0);
    for (int i = 0; i < 200; i++) {
        run_until_alarm(i < 9 ? i % 3 : 3);
        CHECK(!is_blocked(SIGPROF) && !is_blocked(SIGALRM));
    }
    return finish();
}
