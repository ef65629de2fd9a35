/* Recovers from overflowing its stack, as interpreters do. The fault must be the host's own every time: a
 * tick that found no room would be a SIGSEGV from the kernel instead. */
#include <setjmp.h>

#include "hazard.h"

static sigjmp_buf recovered;
static volatile bool deeper = true;

static void on_overflow(UNUSED int number, siginfo_t *info, UNUSED void *context)
{
    CHECK(info->si_code != SI_KERNEL);
    siglongjmp(recovered, 1);
}

NAMED static void recurse(void)
{
    volatile char frame[200];
    for (int i = 0; i < 2000; i++)
        frame[i % 200] = 1;
    if (deeper)
        recurse();
    CHECK(frame[0]);
}

int main(void)
{
    set_soft_limit(RLIMIT_STACK, 256 << 10);
    stack_t spare = {.ss_sp = guarded_memory(65536), .ss_size = 65536};
    struct sigaction action = {.sa_sigaction = on_overflow, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    CHECK(sigaltstack(&spare, NULL) == 0 && sigaction(SIGSEGV, &action, NULL) == 0);
    sigsetjmp(recovered, 1);
    if (within_cpu_ms(80))
        recurse();
    return finish();
}
