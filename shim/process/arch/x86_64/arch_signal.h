/* Signal frames on x86_64. */
#pragma once

#include <ucontext.h>

/* The least that holds the kernel's frame, with AVX-512 state, and the tick handler. */
enum { ARCH_SMALLEST_SIGNAL_STACK = 8192 };

/* The register in which a system call returns. */
static inline long arch_signal_result(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RAX];
}

/* The register that names the system call about to be made. */
static inline long arch_signal_call_number(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RAX];
}
