/* Registers its fork handlers before the shim does. In the child it resets SIGPROF and restarts its worker.
 */
#include <semaphore.h>

#include "hazard.h"

static pthread_t worker;
static sem_t started, released;

NAMED static void *work_after_fork(void *unused)
{
    sem_post(&started);
    CHECK(sem_wait(&released) == 0);
    spin_ms(40);
    return unused;
}

static void restart_worker(void)
{
    signal(SIGPROF, SIG_DFL);
    worker = start_thread(work_after_fork, NULL);
    CHECK(sem_wait(&started) == 0);
}

void plugin_finish_work(void)
{
    sem_post(&released);
    join_thread(worker);
}

__attribute__((constructor)) static void register_handlers(void)
{
    sem_init(&started, 0, 0);
    sem_init(&released, 0, 0);
    pthread_atfork(NULL, NULL, restart_worker);
}
