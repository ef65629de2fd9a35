/* Forked workers make the same allocations. Each must sample them with random numbers of its own. */
#include "hazard.h"

NAMED static void allocate_in_worker(void)
{
    for (size_t i = 0; i < 20000; i++)
        free(allocate(1000 + i));
}

int main(void)
{
    churn();
    pid_t workers[4];
    for (int i = 0; i < COUNT(workers); i++) {
        workers[i] = fork();
        if (workers[i] == 0) {
            allocate_in_worker();
            return 0;
        }
    }
    for (int i = 0; i < COUNT(workers); i++)
        CHECK(wait_status(workers[i]) == 0);
    return finish();
}
