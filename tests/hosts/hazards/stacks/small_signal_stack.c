/* Guarded alternate stacks: of 8 KiB, as Rust sets up, and with room for one signal frame and little else.
 * The host is busy beside them and on them, and sees no alternate stack but its own. */
#include <sys/auxv.h>

#include "hazard.h"

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

enum { USUAL_BYTES = 8192 };
static char *volatile forbidden;
static __thread stack_t own;

NAMED static void spin_in_fault_handler(UNUSED int number)
{
    char here;
    /* The shim lends a larger stack in place of a smaller one than this. */
    CHECK(own.ss_size < USUAL_BYTES || (size_t)(&here - (char *)own.ss_sp) < own.ss_size);
    spin_ms(5);
    mprotect(forbidden, 1, PROT_READ | PROT_WRITE);
}

static void *work_with_small_stack(void *least)
{
    stack_t seen, none = {.ss_flags = SS_DISABLE};
    CHECK(sigaltstack(NULL, &seen) == 0 && seen.ss_flags == SS_DISABLE);
    size_t frame = getauxval(AT_MINSIGSTKSZ);
    own.ss_size = ((frame ? frame : 4096) + 1024 + 63) & ~63UL;
    if (own.ss_size < (size_t)least)
        own.ss_size = (size_t)least;
    own.ss_sp = guarded_memory(own.ss_size);
    CHECK(sigaltstack(&own, &seen) == 0 && seen.ss_flags == SS_DISABLE);
    CHECK(sigaltstack(NULL, &seen) == 0 && seen.ss_sp == own.ss_sp && seen.ss_size == own.ss_size);
    ask_for_snapshot();
    spin_ms(20);
    for (int i = 0; i < 6; i++) {
        mprotect(forbidden, 1, PROT_NONE);
        *(volatile char *)forbidden = 1;
    }
    CHECK(sigaltstack(&none, &seen) == 0 && seen.ss_sp == own.ss_sp);
    munmap(own.ss_sp, own.ss_size);
    spin_ms(20);
    return NULL;
}

int main(void)
{
    forbidden = guarded_memory(1);
    set_handler(SIGSEGV, spin_in_fault_handler, SA_ONSTACK);
    work_with_small_stack((void *)USUAL_BYTES);
    join_thread(start_thread(work_with_small_stack, (void *)USUAL_BYTES));
    join_thread(start_thread(work_with_small_stack, NULL));
    return finish();
}
