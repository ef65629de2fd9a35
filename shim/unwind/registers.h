/* The registers of one frame, as far as they are known. */
#pragma once

#include <stdbool.h>

#include "arch_unwind.h"

struct registers {
    uint64_t known; /* one bit a register */
    uintptr_t value[ARCH_REGISTER_COUNT];
};

#define REGISTERS_BIT(number) (1ULL << (number))
#define REGISTERS_ALL (REGISTERS_BIT(ARCH_REGISTER_COUNT) - 1)
/* What a packed rule keeps track of. */
#define REGISTERS_BASIC (REGISTERS_BIT(ARCH_PC) | REGISTERS_BIT(ARCH_SP) | REGISTERS_BIT(ARCH_FP))

static inline bool registers_has(const struct registers *registers, uint64_t number)
{
    return number < ARCH_REGISTER_COUNT && (registers->known & REGISTERS_BIT(number));
}

static inline void registers_set(struct registers *registers, unsigned number, uintptr_t value)
{
    registers->value[number] = value;
    registers->known |= REGISTERS_BIT(number);
}
