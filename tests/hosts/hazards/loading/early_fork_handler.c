/* A library's fork handler has started a thread in the child before the shim's handler has run. */
#include "hazard.h"

void plugin_finish_work(void);

static void *spin_briefly(void *unused)
{
    spin_ms(10);
    return unused;
}

int main(void)
{
    pid_t child = fork();
    if (child == 0) {
        pthread_t other = start_thread(spin_briefly, NULL);
        plugin_finish_work();
        join_thread(other);
        return 0;
    }
    CHECK(wait_status(child) == 0);
    return finish();
}
