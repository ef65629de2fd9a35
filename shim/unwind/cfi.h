/* Runs an unwind entry's instructions to learn where a frame keeps its caller's registers. It trusts none of
 * the data, and its time and stack are bounded. Safe anywhere. */
#pragma once

#include "arch_unwind.h"
#include "symbols/eh_frame.h"

enum cfi_kind {
    CFI_SAME,
    CFI_UNDEFINED,
    CFI_AT_OFFSET,     /* saved at the CFA plus the operand */
    CFI_IS_OFFSET,     /* the CFA plus the operand */
    CFI_IN_REGISTER,   /* the operand is that register */
    CFI_AT_EXPRESSION, /* the operand leads to the expression; see cfi_expression */
    CFI_IS_EXPRESSION,
};

/* The CFA, the canonical frame address, is the caller's sp at the call. */
struct cfi_row {
    int32_t cfa_offset;
    int32_t cfa_expression;
    uint8_t cfa_register;
    bool cfa_is_expression;
    uint8_t kinds[ARCH_REGISTER_COUNT];
    int32_t operands[ARCH_REGISTER_COUNT];
};

/* The row for the instruction at `address`. False when the data is bad. */
bool cfi_find_row(const struct eh_frame_entry *entry, uint64_t address, struct cfi_row *row);
/* The expression that one of the row's operands stands for. */
void cfi_expression(const struct eh_frame_entry *entry, int32_t operand, struct cursor *expression);
