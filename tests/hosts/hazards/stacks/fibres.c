/* A fibre on a small guarded stack moves between threads. Its stack is then unmapped, and a smaller one takes
 * its place. */
#include <ucontext.h>

#include "hazard.h"

static ucontext_t fibre, scheduler;

NAMED static void work_in_fibre(void)
{
    for (int turn = 0; turn < 3; turn++) {
        free(allocate(EVIDENCE_BYTES));
        spin_ms(8);
        swapcontext(&fibre, &scheduler);
    }
}

static void *resume(void *unused)
{
    CHECK(swapcontext(&scheduler, &fibre) == 0);
    return unused;
}

int main(void)
{
    for (volatile size_t size = 32768; size >= 4096; size /= 2) {
        CHECK(getcontext(&fibre) == 0);
        fibre.uc_stack = (stack_t){.ss_sp = guarded_memory(size), .ss_size = size};
        fibre.uc_link = &scheduler;
        makecontext(&fibre, work_in_fibre, 0);
        resume(NULL);
        join_thread(start_thread(resume, NULL));
        resume(NULL);
        resume(NULL);
        munmap((char *)fibre.uc_stack.ss_sp - getpagesize(), size + 2 * (size_t)getpagesize());
    }
    return finish();
}
