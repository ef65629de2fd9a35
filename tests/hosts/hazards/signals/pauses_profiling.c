/* Stops and restarts profiling thousands of times beside busy threads, so that ticks are caught on their way.
 */
#include <profshim.h>

#include "hazard.h"

static void *stay_busy(void *unused)
{
    while (within_cpu_ms(40))
        churn();
    return unused;
}

static void *switch_off_and_on(void *unused)
{
    for (int i = 0; i < 3000; i++) {
        profshim_pause();
        spin_ms(0.001);
        profshim_resume();
    }
    return unused;
}

int main(void)
{
    thread_body *bodies[] = {stay_busy, stay_busy, switch_off_and_on};
    run_together(bodies, COUNT(bodies));
    return finish();
}
