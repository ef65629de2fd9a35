/* Evaluates the DWARF expressions of unwind data: PLTs, signal frames, realigned stacks. It trusts none of
 * the data, reads only the stack, and its time and stack are bounded. Safe anywhere. */
#pragma once

#include "symbols/reader.h"
#include "unwind/registers.h"
#include "unwind/stack_window.h"

enum expression_result { EXPRESSION_DONE, EXPRESSION_FAILED, EXPRESSION_NEEDS_REGISTER };

/* `*value` is what the expression finds on its stack, and then its result. */
enum expression_result expression_evaluate(struct cursor *code, const struct registers *registers,
                                           struct stack_window *window, uintptr_t *value);
