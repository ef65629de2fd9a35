/* One thread holds the loader's lock while it allocates, and until another has allocated, spun and dumped. */
#include <link.h>
#include <semaphore.h>

#include "hazard.h"

static sem_t lock_held, other_done;

NAMED static int allocate_in_callback(UNUSED struct dl_phdr_info *module, UNUSED size_t size,
                                      UNUSED void *data)
{
    sem_post(&lock_held);
    do
        free(allocate(EVIDENCE_BYTES));
    while (sem_trywait(&other_done) != 0 && usleep(100) == 0);
    return 1;
}

static void *allocate_elsewhere(void *unused)
{
    CHECK(sem_wait(&lock_held) == 0);
    ask_for_snapshot();
    while (within_cpu_ms(40))
        churn();
    sem_post(&other_done);
    return unused;
}

int main(void)
{
    sem_init(&lock_held, 0, 0);
    sem_init(&other_done, 0, 0);
    pthread_t other = start_thread(allocate_elsewhere, NULL);
    dl_iterate_phdr(allocate_in_callback, NULL);
    join_thread(other);
    return finish();
}
