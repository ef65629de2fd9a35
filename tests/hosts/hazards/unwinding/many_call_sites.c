/* Ticks land inside heap samples that are filling the unwinder's cache. */
#include "hazard.h"

#define FOUR(x) x x x x
#define SIXTY_FOUR(x) FOUR(FOUR(FOUR(x)))

static void *(*volatile get)(size_t) = malloc;
static void (*volatile put)(void *) = free;

// NOLINTNEXTLINE(readability-function-size)
NAMED static void allocate_at_4096_sites(void)
{
    SIXTY_FOUR(SIXTY_FOUR(put(get(100000));))
}

static void *visit_sites(void *unused)
{
    do
        allocate_at_4096_sites();
    while (within_cpu_ms(50));
    return unused;
}

int main(void)
{
    thread_body *bodies[] = {visit_sites, visit_sites};
    run_together(bodies, COUNT(bodies));
    return finish();
}
