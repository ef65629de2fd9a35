/* Signal frames on aarch64. */
#pragma once

#include <ucontext.h>

/* The least that holds the kernel's frame, with SVE state, and the tick handler. */
enum { ARCH_SMALLEST_SIGNAL_STACK = 16384 };

/* The register in which a system call returns. */
static inline long arch_signal_result(const ucontext_t *context)
{
    return (long)context->uc_mcontext.regs[0];
}

/* The register that names the system call about to be made. */
static inline long arch_signal_call_number(const ucontext_t *context)
{
    return (long)context->uc_mcontext.regs[8];
}
