/* The smallest thread there is allocates, waits, spins and exits the process with 1.5 KiB of stack left. */
#include <alloca.h>
#include <limits.h>
#include <semaphore.h>

#include "hazard.h"

enum { SPARE_BYTES = 1536 };

NAMED static void work_at_the_brink(bool last)
{
    free(allocate(EVIDENCE_BYTES));
    sem_t never;
    struct timespec soon;
    sem_init(&never, 0, 0);
    clock_gettime(CLOCK_REALTIME, &soon);
    soon.tv_nsec = soon.tv_nsec < 998000000 ? soon.tv_nsec + 1000000 : soon.tv_nsec;
    CHECK(sem_timedwait(&never, &soon) == -1 && errno == ETIMEDOUT);
    if (getenv("PROFSHIM_DIR"))
        raise(SIGUSR2);
    spin_ms(30);
    if (last)
        _exit(0);
}

static void *fill_stack(void *last)
{
    pthread_attr_t attributes;
    void *low;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    char *filler = alloca((size_t)((char *)__builtin_frame_address(0) - (char *)low) - SPARE_BYTES - 256);
    work_at_the_brink(last);
    __asm__ volatile("" : : "r"(filler));
    return NULL;
}

static void run_smallest_thread(void *last)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, fill_stack, last) == 0);
    join_thread(thread);
}

int main(void)
{
    run_smallest_thread(NULL);
    finish();
    fflush(stdout);
    run_smallest_thread("last");
    return 1;
}
