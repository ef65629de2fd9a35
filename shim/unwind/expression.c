#include "unwind/expression.h"

enum {
    DW_OP_deref = 0x06,
    DW_OP_const1u = 0x08, /* then 1s, 2u, 2s, 4u, 4s, 8u */
    DW_OP_const8s = 0x0f,
    DW_OP_constu = 0x10,
    DW_OP_consts = 0x11,
    DW_OP_dup = 0x12,
    DW_OP_drop = 0x13,
    DW_OP_over = 0x14,
    DW_OP_pick = 0x15,
    DW_OP_swap = 0x16,
    DW_OP_rot = 0x17,
    DW_OP_abs = 0x19,
    DW_OP_and = 0x1a,
    DW_OP_div = 0x1b,
    DW_OP_minus = 0x1c,
    DW_OP_mod = 0x1d,
    DW_OP_mul = 0x1e,
    DW_OP_neg = 0x1f,
    DW_OP_not = 0x20,
    DW_OP_or = 0x21,
    DW_OP_plus = 0x22,
    DW_OP_plus_uconst = 0x23,
    DW_OP_shl = 0x24,
    DW_OP_shr = 0x25,
    DW_OP_shra = 0x26,
    DW_OP_xor = 0x27,
    DW_OP_bra = 0x28,
    DW_OP_eq = 0x29,
    DW_OP_ge = 0x2a,
    DW_OP_gt = 0x2b,
    DW_OP_le = 0x2c,
    DW_OP_lt = 0x2d,
    DW_OP_ne = 0x2e,
    DW_OP_skip = 0x2f,
    DW_OP_lit0 = 0x30,
    DW_OP_lit31 = 0x4f,
    DW_OP_breg0 = 0x70,
    DW_OP_breg31 = 0x8f,
    DW_OP_bregx = 0x92,
    DW_OP_deref_size = 0x94,
    DW_OP_nop = 0x96,

    EXPRESSION_MAX_DEPTH = 8,
    EXPRESSION_MAX_STEPS = 256,
};

/* Every kind of failure is noted in the cursor. */
struct expression {
    struct cursor *code;
    uint64_t start;
    size_t depth;
    uintptr_t stack[EXPRESSION_MAX_DEPTH];
};

static void expression_push(struct expression *e, uintptr_t value)
{
    if (e->depth < EXPRESSION_MAX_DEPTH)
        e->stack[e->depth++] = value;
    else
        e->code->failed = true;
}

static uintptr_t expression_peek(struct expression *e, size_t below_top)
{
    e->code->failed |= below_top >= e->depth;
    return below_top < e->depth ? e->stack[e->depth - 1 - below_top] : 0;
}

static uintptr_t expression_pop(struct expression *e)
{
    uintptr_t value = expression_peek(e, 0);
    e->depth -= e->depth > 0;
    return value;
}

/* Moves the top entry down, under the next `count`. */
static void expression_sink(struct expression *e, size_t count)
{
    uintptr_t top = expression_peek(e, 0);
    expression_peek(e, count);
    for (size_t i = 1; i <= count && !e->code->failed; i++) {
        e->stack[e->depth - i] = e->stack[e->depth - i - 1];
        e->stack[e->depth - i - 1] = top;
    }
}

static uintptr_t expression_binary(struct expression *e, uint8_t opcode)
{
    uintptr_t b = expression_pop(e), a = expression_pop(e);
    switch (opcode) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uintptr_t)((intptr_t)a >> MIN_OF(b, 63));
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_ge:
        return (intptr_t)a >= (intptr_t)b;
    case DW_OP_gt:
        return (intptr_t)a > (intptr_t)b;
    case DW_OP_le:
        return (intptr_t)a <= (intptr_t)b;
    case DW_OP_lt:
        return (intptr_t)a < (intptr_t)b;
    default:
        break;
    }
    if (opcode == DW_OP_mod && b)
        return a % b;
    if (opcode == DW_OP_div && b)
        return (intptr_t)b == -1 ? -a : (uintptr_t)((intptr_t)a / (intptr_t)b);
    e->code->failed = true;
    return 0;
}

static void expression_load(struct expression *e, struct stack_window *window, size_t size)
{
    uintptr_t value = 0;
    e->code->failed |= !size || size > sizeof value || !stack_window_read(window, expression_pop(e), &value);
    expression_push(e, size < sizeof value ? value & ((1UL << 8 * size) - 1) : value);
}

static void expression_jump(struct expression *e, bool is_taken)
{
    uint64_t distance = (uint64_t)cursor_signed(e->code, 2);
    e->code->at += is_taken ? distance : 0;
    e->code->failed |= e->code->at < e->start || e->code->at > e->code->end;
}

static uintptr_t expression_constant(struct cursor *code, uint8_t opcode)
{
    size_t size = 1U << (opcode - DW_OP_const1u) / 2;
    return opcode & 1 ? (uintptr_t)cursor_signed(code, size) : cursor_unsigned(code, size);
}

static void expression_execute(struct expression *e, struct stack_window *window, uint8_t opcode)
{
    switch (opcode) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return expression_push(e, opcode - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_const8s:
        return expression_push(e, expression_constant(e->code, opcode));
    case DW_OP_constu:
        return expression_push(e, cursor_uleb(e->code));
    case DW_OP_consts:
        return expression_push(e, (uintptr_t)cursor_sleb(e->code));
    case DW_OP_deref:
        return expression_load(e, window, sizeof(uintptr_t));
    case DW_OP_deref_size:
        return expression_load(e, window, cursor_byte(e->code));
    case DW_OP_dup:
        return expression_push(e, expression_peek(e, 0));
    case DW_OP_over:
        return expression_push(e, expression_peek(e, 1));
    case DW_OP_pick:
        return expression_push(e, expression_peek(e, cursor_byte(e->code)));
    case DW_OP_drop:
        expression_pop(e);
        return;
    case DW_OP_swap:
        return expression_sink(e, 1);
    case DW_OP_rot:
        return expression_sink(e, 2);
    case DW_OP_abs:
        if ((intptr_t)expression_peek(e, 0) < 0)
            expression_push(e, -expression_pop(e));
        return;
    case DW_OP_neg:
        return expression_push(e, -expression_pop(e));
    case DW_OP_not:
        return expression_push(e, ~expression_pop(e));
    case DW_OP_plus_uconst:
        return expression_push(e, expression_pop(e) + cursor_uleb(e->code));
    case DW_OP_skip:
        return expression_jump(e, true);
    case DW_OP_bra:
        return expression_jump(e, expression_pop(e));
    case DW_OP_nop:
        return;
    default:
        return expression_push(e, expression_binary(e, opcode));
    }
}

enum expression_result expression_evaluate(struct cursor *code, const struct registers *registers,
                                           struct stack_window *window, uintptr_t *value)
{
    struct expression e = {.code = code, .start = code->at, .depth = 1, .stack = {*value}};
    for (int steps = 0; cursor_left(code); steps++) {
        uint8_t opcode = cursor_byte(code);
        code->failed |= steps == EXPRESSION_MAX_STEPS;
        if (opcode == DW_OP_bregx || (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31)) {
            uint64_t number = opcode == DW_OP_bregx ? cursor_uleb(code) : (uint64_t)opcode - DW_OP_breg0;
            if (!registers_has(registers, number))
                return EXPRESSION_NEEDS_REGISTER;
            expression_push(&e, registers->value[number] + (uintptr_t)cursor_sleb(code));
        } else {
            expression_execute(&e, window, opcode);
        }
    }
    *value = expression_pop(&e);
    return code->failed ? EXPRESSION_FAILED : EXPRESSION_DONE;
}
