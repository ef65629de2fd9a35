/* Threads allocate fifty frames deep, as many times as the argument says. */
#include "hazard.h"

static int rounds;

NAMED static void allocate_deep(int depth)
{
    if (depth > 1)
        allocate_deep(depth - 1);
    else
        for (int i = 0; i < rounds; i++)
            free(allocate(64));
    KEEP_FRAME();
}

static void *descend(void *unused)
{
    allocate_deep(50);
    return unused;
}

int main(int argc, char **argv)
{
    rounds = argc > 1 ? atoi(argv[1]) : 1000;
    thread_body *bodies[] = {descend, descend, descend, descend};
    run_together(bodies, COUNT(bodies));
    return finish();
}
