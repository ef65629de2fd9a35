/* Its constructor runs before the shim's, and uses much of what the shim wraps. */
#include "hazard.h"

char *early_blocks[3];
volatile sig_atomic_t early_handler_calls;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void count_call(UNUSED int number)
{
    early_handler_calls++;
}

static void allocate_around_fork(void)
{
    free(allocate(EVIDENCE_BYTES));
}

static void *allocate_early(void *unused)
{
    pthread_mutex_lock(&lock);
    early_blocks[2] = aligned_alloc(4096, 4096);
    pthread_mutex_unlock(&lock);
    return unused;
}

__attribute__((constructor)) static void start_early(void)
{
    early_blocks[0] = strdup("early");
    early_blocks[1] = calloc(1, 1 << 20);
    set_handler(SIGUSR2, count_call, 0);
    set_handler(SIGPROF, count_call, 0);
    set_handler(SIGUSR1, count_call, 0);
    pthread_atfork(allocate_around_fork, allocate_around_fork, allocate_around_fork);
    join_thread(start_thread(allocate_early, NULL));
    CHECK(usleep(1) == 0);
}

__attribute__((destructor)) static void end_late(void)
{
    free(early_blocks[2]);
    join_thread(start_thread(allocate_early, NULL));
}
