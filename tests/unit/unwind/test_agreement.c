/* Steps through a workload with the trap flag, and at each instruction compares the walker with libunwind. */
#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/scratch.h"
#include "symbols/symbolizer.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/unwind/trace.h"

enum { TRAP_FLAG = 0x100, MAX_STEPS = 400000, SITE_EVERY = 16, TRAMPOLINE_SIZE = 9 };

void workload(void);
void workload_in_handler(void);

static struct {
    size_t steps, disagreements, broken, under_signal;
    frame_t leaves[MAX_STEPS];
    struct trace ours, theirs; /* the first that differ */
} seen;

static volatile bool is_stepping;
static uintptr_t trampoline;

/* Returns the number of signal frames. */
static size_t ask_libunwind(unw_cursor_t *cursor, bool is_interrupted, struct trace *trace)
{
    size_t signal_frames = 0;
    trace->count = 0;
    do {
        unw_word_t ip;
        unw_get_reg(cursor, UNW_REG_IP, &ip);
        bool is_trampoline = ip - trampoline < TRAMPOLINE_SIZE;
        trace->frames[trace->count++] = ip - !(is_interrupted || is_trampoline);
        is_interrupted = is_trampoline;
        signal_frames += is_trampoline;
    } while (trace->count < TRACE_DEPTH && unw_step(cursor) > 0);
    return signal_frames;
}

static void compare(const struct trace *ours, const struct trace *theirs)
{
    seen.broken += !trace_is_whole(ours);
    if (!trace_equal(ours, theirs) && !seen.disagreements++) {
        seen.ours = *ours;
        seen.theirs = *theirs;
    }
}

/* From inside the handler, so across the signal frame. The two leaves are different calls in this function.
 */
static TRACE_FUNCTION void compare_from_site(void)
{
    unw_context_t context;
    unw_cursor_t cursor;
    struct trace theirs;
    trace_take();
    unw_getcontext(&context);
    unw_init_local(&cursor, &context);
    ask_libunwind(&cursor, false, &theirs);
    theirs.frames[0] = trace_last.frames[0];
    compare(&trace_last, &theirs);
}

static void on_trap(int signal, siginfo_t *info, void *raw_context)
{
    (void)signal, (void)info;
    ucontext_t *context = raw_context;
    if (!is_stepping) {
        context->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
        return;
    }
    context->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
    struct trace ours, theirs;
    unw_cursor_t cursor;
    unw_init_local2(&cursor, context, UNW_INIT_SIGNAL_FRAME);
    seen.under_signal += ask_libunwind(&cursor, true, &theirs);
    /* The second walk finds its leaf in the cache. */
    for (int i = 0; i < 2; i++) {
        trace_take_signal(&ours, context);
        compare(&ours, &theirs);
    }
    if (seen.steps % SITE_EVERY == 0)
        compare_from_site();
    seen.leaves[seen.steps++] = ours.frames[0];
    is_stepping = seen.steps < MAX_STEPS;
}

/* The kernel clears the trap flag for a handler. */
static void on_user_signal(int signal)
{
    (void)signal;
    raise(SIGTRAP);
    workload_in_handler();
}

static size_t count_leaves(const struct symbol *symbols, const char *path, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < seen.steps; i++)
        count +=
            symbols[i].mapping && strstr(symbols[i].mapping->path, path) && strstr(symbols[i].name, name);
    return count;
}

static void check_coverage(void)
{
    static struct symbol symbols[MAX_STEPS];
    struct scratch scratch;
    scratch_init(&scratch);
    assert_true(symbolizer_resolve(symbolizer_new(&scratch.pool), seen.leaves, seen.steps, symbols));
    assert_true(count_leaves(symbols, "unit_unwind_agreement", "with_aligned_frame") > 5);
    assert_true(count_leaves(symbols, "libc.so", "") > 500);
    assert_true(count_leaves(symbols, "libstdc++", "_Rb_tree_insert") > 50);
    assert_true(count_leaves(symbols, "ld-", "") > 500);
    assert_true(count_leaves(symbols, "[vdso]", "") > 10);
    /* Bound lazily: the jump, the push, and the jump to the loader. */
    assert_int_equal(count_leaves(symbols, "unit_unwind_agreement", "getppid@plt"), 3);
    assert_true(seen.under_signal > 50);
    scratch_release(&scratch);
}

static void agrees_at_every_instruction(void **state)
{
    (void)state;
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    signal(SIGUSR1, on_user_signal);
    struct sigaction installed;
    sigaction(SIGTRAP, NULL, &installed);
    trampoline = (uintptr_t)installed.sa_restorer;
    is_stepping = true;
    raise(SIGTRAP);
    workload();
    is_stepping = false;
    if (seen.disagreements) {
        printf("built-in:  %lx %s\n", seen.ours.frames[0], trace_names(&seen.ours));
        printf("libunwind: %lx %s\n", seen.theirs.frames[0], trace_names(&seen.theirs));
    }
    assert_int_equal(seen.disagreements, 0);
    assert_int_equal(seen.broken, 0);
    assert_in_range(seen.steps, 5000, MAX_STEPS - 1);
    print_message("agreed at %zu instructions\n", seen.steps);
    check_coverage();
}

static struct trace by_context[2], by_site[2];

static void take_with_both_back_ends(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    for (volatile int i = 0; i < 2; i++) {
        if (i)
            assert_null(unwind_use_libunwind());
        trace_take_signal(&by_context[i], context);
        trace_take();
        by_site[i] = trace_last;
    }
}

static void back_ends_agree(void **state)
{
    (void)state;
    sigaction(SIGUSR2, &(struct sigaction){.sa_sigaction = take_with_both_back_ends, .sa_flags = SA_SIGINFO},
              NULL);
    raise(SIGUSR2);
    assert_non_null(strstr(trace_names(&by_site[1]), " back_ends_agree "));
    assert_true(trace_equal(&by_context[0], &by_context[1]));
    assert_true(trace_equal(&by_site[0], &by_site[1]));
}

int main(void)
{
    trace_start();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_at_every_instruction),
        cmocka_unit_test(back_ends_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
