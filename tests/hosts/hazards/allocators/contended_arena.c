/* New threads fight over one arena, whose lock in jemalloc is a pthread mutex, while the host forks. */
#include "hazard.h"

static void *fight_for_arena(void *unused)
{
    void *blocks[32];
    while (within_cpu_ms(1.5)) {
        for (int i = 0; i < COUNT(blocks); i++)
            blocks[i] = allocate((size_t)(i + 1) * 3000);
        for (int i = 0; i < COUNT(blocks); i++)
            free(blocks[i]);
    }
    return unused;
}

static void *fork_once(void *unused)
{
    pid_t child = fork();
    if (child == 0) {
        churn();
        _exit(0);
    }
    CHECK(wait_status(child) == 0);
    ask_for_snapshot();
    return unused;
}

int main(void)
{
    thread_body *bodies[12] = {fork_once};
    for (int i = 1; i < COUNT(bodies); i++)
        bodies[i] = fight_for_arena;
    for (int round = 0; round < 4; round++)
        run_together(bodies, COUNT(bodies));
    return finish();
}
