/* A hundred threads wait for one lock, then each does 1 ms of work and swaps blocks with the others. */
#include <stdatomic.h>

#include "hazard.h"

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static atomic_int arrived;
static void *_Atomic passed_on;

NAMED static void *swap_blocks(void)
{
    void *block = realloc(allocate(100), 200);
    volatile size_t too_much = SIZE_MAX / 2;
    CHECK(block && !realloc(block, too_much));
    return atomic_exchange(&passed_on, block);
}

NAMED static void *wait_at_gate(void *unused)
{
    arrived++;
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
    while (within_cpu_ms(1))
        free(swap_blocks());
    return unused;
}

int main(void)
{
    pthread_t threads[100];
    pthread_mutex_lock(&gate);
    for (int i = 0; i < COUNT(threads); i++)
        threads[i] = start_thread(wait_at_gate, NULL);
    while (arrived < COUNT(threads))
        usleep(1000);
    usleep(50000);
    pthread_mutex_unlock(&gate);
    for (int i = 0; i < COUNT(threads); i++)
        join_thread(threads[i]);
    free(swap_blocks());
    return finish();
}
