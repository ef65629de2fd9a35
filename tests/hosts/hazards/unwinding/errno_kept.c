/* errno survives ticks, snapshots, sampled allocations and contended locks. */
#include "hazard.h"

enum { SENTINEL = 4242 };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *watch_errno(void *unused)
{
    volatile int *error = &errno;
    *error = SENTINEL;
    ask_for_snapshot();
    while (within_cpu_ms(40)) {
        free(realloc(allocate(30000), 60000));
        CHECK(*error == SENTINEL);
        pthread_mutex_lock(&lock);
        spin_ms(0.2);
        pthread_mutex_unlock(&lock);
        CHECK(*error == SENTINEL);
    }
    volatile size_t too_much = SIZE_MAX / 2;
    void *volatile refused = malloc(too_much);
    CHECK(!refused && *error == ENOMEM);
    return unused;
}

int main(void)
{
    CHECK(errno == 0);
    watch_errno(NULL);
    thread_body *bodies[] = {watch_errno, watch_errno};
    run_together(bodies, COUNT(bodies));
    return finish();
}
