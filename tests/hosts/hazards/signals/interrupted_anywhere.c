/* Children with one thread, and so with dumps made inside the handler, are sent the snapshot signal and then
 * SIGTERM in the middle of whatever the shim wraps. */
#include "hazard.h"

enum { CHILDREN = 16 };

static void send_after_us(int number, long delay)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = delay * 1000}, NULL) == 0);
}

NAMED static void work_until_killed(int index)
{
    allocate(EVIDENCE_BYTES);
    if (getenv("PROFSHIM_DIR"))
        send_after_us(SIGUSR2, 500 + index * 37);
    send_after_us(SIGTERM, 6000 + index * 53);
    for (;;) {
        void *plugin = open_plugin(PLUGINS "busy_plugin.so", 0);
        CHECK(call_plugin(plugin, "plugin_work") == 1 && dlclose(plugin) == 0);
        change_mask(SIG_BLOCK, SIGPROF);
        signal(SIGTERM, SIG_DFL);
        change_mask(SIG_UNBLOCK, SIGPROF);
    }
}

int main(void)
{
    for (int i = 0; i < CHILDREN; i++) {
        pid_t child = fork();
        if (child == 0)
            work_until_killed(i);
        CHECK(wait_status(child) == SIGTERM);
    }
    return finish();
}
