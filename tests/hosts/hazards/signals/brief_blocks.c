/* Keeps blocking SIGPROF for a while. Nothing of the shim's may be pending then, to swallow the host's own.
 */
#include "hazard.h"

static volatile sig_atomic_t calls;

static void count_call(UNUSED int number)
{
    calls++;
}

int main(void)
{
    set_handler(SIGPROF, count_call, 0);
    for (int sent = 1; within_cpu_ms(150); sent++) {
        spin_ms(0.2);
        change_mask(SIG_BLOCK, SIGPROF);
        spin_ms(0.2);
        CHECK(raise(SIGPROF) == 0);
        change_mask(SIG_UNBLOCK, SIGPROF);
        CHECK(calls == sent);
    }
    return finish();
}
