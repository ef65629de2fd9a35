#include "unwind/unwind.h"

#include "unwind/libunwind.h"
#include "unwind/rule.h"
#include "unwind/step.h"

enum { UNWIND_MAX_OWN_FRAMES = 32 };

/* The built-in walker needs no setting up, and libunwind is chosen later. */
void unwind_start(void)
{
}

bool unwind_read_safely(void *to, uintptr_t from, size_t size)
{
    return memory_copy(to, from, size);
}

/* The hot loop: follows cached rules within the window, and leaves the walk at the first frame that needs
 * more. Returns where that frame goes. */
MEMORY_UNSANITIZED static NOINLINE frame_t *unwind_sprint(struct walk *walk, frame_t *out, const frame_t *end,
                                                          bool *is_done)
{
    uintptr_t *value = walk->registers.value;
    uintptr_t key = value[ARCH_PC] + walk->is_interrupted, sp = value[ARCH_SP], fp = value[ARCH_FP];
    uintptr_t high = walk->window.high;
    uint32_t mask = atomic_load_explicit(&rule_set_mask, memory_order_relaxed);
    const frame_t *first = out;
    /* A junk sp near the top of the address space would make the check below wrap around. */
    if (sp >= high)
        return out;
    while (LIKELY(out < end)) {
        rule_t rule = rule_find(key, mask);
        if (UNLIKELY(!rule_cfa_offset(rule))) {
            *is_done = rule_is(rule, RULE_OUTERMOST);
            if (*is_done)
                *out++ = key - 1;
            break;
        }
        uintptr_t base = sp, offset = rule_cfa_offset(rule);
        if (UNLIKELY(rule & RULE_FROM_FP)) {
            /* Keeps this a branch, which is predicted: a conditional move would delay every frame. */
            __asm__ volatile("");
            base = fp;
        }
        uintptr_t cfa = base + offset, return_at = cfa - rule_return_depth(rule);
        uintptr_t fp_at = return_at - rule_fp_depth(rule);
        /* An epilogue may point below sp, at what it has popped. That is left to the slow path. */
        if (UNLIKELY(cfa > high || cfa < sp + rule_return_depth(rule) + rule_fp_depth(rule)))
            break;
        *out++ = key - 1;
        key = arch_strip_signature(stack_window_load(return_at));
        uintptr_t saved_fp = stack_window_load(fp_at);
        fp = rule_fp_depth(rule) ? saved_fp : fp;
        sp = cfa;
    }
    if (out != first) {
        value[ARCH_PC] = key;
        value[ARCH_SP] = sp;
        value[ARCH_FP] = fp;
        walk->registers.known = REGISTERS_BASIC;
        walk->is_interrupted = false;
    }
    return out;
}

/* Returns the number of frames. `*last` is how the last step went. */
MEMORY_UNSANITIZED static size_t unwind_run(struct walk *walk, frame_t *frames, size_t capacity,
                                            enum step *last)
{
    bool may_sprint = !walk->tracks_registers && !walk->window.copy && rule_cache_is_current();
    frame_t *out = frames, *end = frames + capacity;
    for (*last = STEP_MOVED; *last == STEP_MOVED;) {
        if (may_sprint && !walk->came_by_fp && registers_has(&walk->registers, ARCH_FP)) {
            bool is_done = false;
            out = unwind_sprint(walk, out, end, &is_done);
            if (is_done)
                return (size_t)(out - frames);
        }
        *out = step_frame(walk);
        if (!*out) {
            *last = STEP_FAILED;
        } else if (out == end) {
            *out = FRAME_TRUNCATED;
            return capacity + 1;
        } else {
            *last = step_to_caller(walk, out++);
        }
    }
    if (*last != STEP_OUTERMOST)
        *out++ = FRAME_UNWIND_FAILED;
    return (size_t)(out - frames);
}

static void unwind_begin(struct walk *walk, bool is_interrupted)
{
    walk->is_interrupted = is_interrupted;
    walk->came_by_fp = false;
    stack_window_open(&walk->window, walk->registers.value[ARCH_SP]);
}

static void unwind_begin_at_site(struct walk *walk, const struct unwind_site *site)
{
    walk->registers.known = 0;
    registers_set(&walk->registers, ARCH_PC, arch_strip_signature(site->pc));
    registers_set(&walk->registers, ARCH_SP, site->sp);
    registers_set(&walk->registers, ARCH_FP, site->fp);
    if (walk->window.copy && !site->fp)
        walk->registers.known &= ~REGISTERS_BIT(ARCH_FP);
    unwind_begin(walk, false);
}

static void unwind_begin_at_signal(struct walk *walk, const ucontext_t *context)
{
    for (unsigned number = 0; number < ARCH_REGISTER_COUNT; number++)
        walk->registers.value[number] = stack_window_load((uintptr_t)context + arch_context_offset(number));
    walk->registers.known = REGISTERS_ALL;
    unwind_begin(walk, true);
}

/* A site has only three registers. The others are found by walking up to it from here. */
static COLD void unwind_climb_to_site(struct walk *walk, const struct unwind_site *site)
{
    walk->registers.known = arch_capture_registers(&walk->registers.value);
    unwind_begin(walk, true);
    for (int i = 0; i < UNWIND_MAX_OWN_FRAMES; i++) {
        frame_t frame = step_frame(walk);
        if (!frame || step_to_caller(walk, &frame) != STEP_MOVED)
            break;
        if (walk->registers.value[ARCH_SP] == site->sp &&
            walk->registers.value[ARCH_PC] == arch_strip_signature(site->pc))
            return;
    }
    unwind_begin_at_site(walk, site);
}

/* Starts at `context` if there is one, and otherwise at `site`. */
static size_t unwind_walk(struct walk *walk, const struct unwind_site *site, const ucontext_t *context,
                          frame_t *frames, size_t capacity)
{
    for (walk->tracks_registers = false;; walk->tracks_registers = true) {
        if (context)
            unwind_begin_at_signal(walk, context);
        else if (walk->tracks_registers && !walk->window.copy)
            unwind_climb_to_site(walk, site);
        else
            unwind_begin_at_site(walk, site);
        enum step last;
        size_t count = unwind_run(walk, frames, capacity, &last);
        if (LIKELY(last != STEP_NEEDS_REGISTER) || walk->tracks_registers)
            return count;
    }
}

static size_t unwind_own_thread(struct unwind_stack *stack, const struct unwind_site *site,
                                const ucontext_t *context, frame_t *frames, size_t capacity)
{
    struct walk walk;
    walk.window.own = stack;
    walk.window.copy = NULL;
    return unwind_walk(&walk, site, context, frames, capacity);
}

size_t unwind_from_site(struct unwind_stack *stack, const struct unwind_site *site, frame_t *frames,
                        size_t capacity)
{
    if (UNLIKELY(atomic_load_explicit(&libunwind_is_chosen, memory_order_acquire)))
        return libunwind_from_site(site, frames, capacity);
    return unwind_own_thread(stack, site, NULL, frames, capacity);
}

size_t unwind_from_signal(struct unwind_stack *stack, const ucontext_t *context, frame_t *frames,
                          size_t capacity)
{
    if (UNLIKELY(atomic_load_explicit(&libunwind_is_chosen, memory_order_acquire)))
        return libunwind_from_signal(context, frames, capacity);
    return unwind_own_thread(stack, NULL, context, frames, capacity);
}

size_t unwind_other_thread(const struct unwind_site *site, frame_t *frames, size_t capacity)
{
    struct stack_copy copy;
    copy.page = 0;
    struct walk walk = {.window.copy = &copy};
    return unwind_walk(&walk, site, NULL, frames, capacity);
}
