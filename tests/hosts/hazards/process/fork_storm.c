/* Forks while other threads allocate, dump, start threads and load plugins. Its atfork handlers allocate. */
#include <stdatomic.h>

#include "hazard.h"

static atomic_bool stop;

static void allocate_around_fork(void)
{
    free(allocate(EVIDENCE_BYTES));
}

static void *allocate_once(void *unused)
{
    churn();
    return unused;
}

static void *keep_allocating(void *unused)
{
    while (!stop && within_cpu_ms(100))
        churn();
    return unused;
}

static void *keep_loading(void *unused)
{
    for (int i = 0; !stop && within_cpu_ms(60); i++) {
        dlclose(open_plugin(PLUGINS "busy_plugin.so", 0));
        join_thread(start_thread(allocate_once, NULL));
        if (i % 20 == 0)
            ask_for_snapshot();
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_atfork(allocate_around_fork, allocate_around_fork, allocate_around_fork);
    void *inherited = allocate(EVIDENCE_BYTES);
    pthread_t allocator = start_thread(keep_allocating, NULL), loader = start_thread(keep_loading, NULL);
    for (int left = argc > 1 ? atoi(argv[1]) : 50; left > 0; left--) {
        pid_t child = fork();
        if (child == 0) {
            free(inherited);
            churn();
            _exit(0);
        }
        CHECK(wait_status(child) == 0);
    }
    stop = true;
    join_thread(allocator);
    join_thread(loader);
    free(inherited);
    return finish();
}
