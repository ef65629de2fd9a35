/* Timers count against RLIMIT_SIGPENDING, so most of these threads cannot have one. */
#include "hazard.h"

static pthread_barrier_t all_started;

static void *work_briefly(void *unused)
{
    pthread_barrier_wait(&all_started);
    spin_ms(0.5);
    return unused;
}

int main(void)
{
    pthread_t threads[100];
    set_soft_limit(RLIMIT_SIGPENDING, 16);
    pthread_barrier_init(&all_started, NULL, COUNT(threads));
    for (int i = 0; i < COUNT(threads); i++)
        threads[i] = start_thread(work_briefly, NULL);
    for (int i = 0; i < COUNT(threads); i++)
        join_thread(threads[i]);
    return finish();
}
