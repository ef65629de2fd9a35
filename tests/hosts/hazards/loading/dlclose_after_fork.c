/* A child drops a reference to a library, while the loader's list is locked by a thread that it did not
 * inherit. */
#include <link.h>

#include "hazard.h"

static pthread_barrier_t barrier;

static int hold_list(struct dl_phdr_info *module UNUSED, size_t size UNUSED, void *context UNUSED)
{
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return 1;
}

static void *iterate(void *unused)
{
    dl_iterate_phdr(hold_list, NULL);
    return unused;
}

int main(void)
{
    void *libc = open_plugin("libc.so.6", 0);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t thread = start_thread(iterate, NULL);
    pthread_barrier_wait(&barrier);
    pid_t child = fork();
    if (child == 0)
        _exit(dlclose(libc));
    CHECK(wait_status(child) == 0);
    pthread_barrier_wait(&barrier);
    join_thread(thread);
    return finish();
}
