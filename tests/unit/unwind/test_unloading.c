/* Modules that come and go: their rules, their names, and walks that race with dlclose. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/pages.h"
#include "symbols/loaded.h"
#include "symbols/modules.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/unwind/trace.h"

typedef void plugin_function(void (*callee)(void));

static const char *const paths[] = {PLUGIN_SMALL, PLUGIN_LARGE};
static const char *const functions[] = {"plugin_call_24", "plugin_call_56"};
static const char *const stacks[] = {"plugin_call_24 visit ", "plugin_call_56 visit "};

static _Atomic uintptr_t last_address;

/* Leaves the stack in trace_last, and the plugin loaded. */
static TRACE_FUNCTION void *visit(int which)
{
    void *library = dlopen(paths[which], RTLD_NOW);
    plugin_function *function = dlsym(library, functions[which]);
    function(trace_take);
    last_address = FRAME_ADDRESS(trace_last.frames[0]);
    return library;
}

static void a_successor_at_the_same_address_is_told_apart(void **state)
{
    (void)state;
    struct trace traces[2];
    /* The first dlclose maps the records, which could take the plugin's place. */
    trace_unload(dlopen(NULL, RTLD_NOW));
    trace_unload(visit(0));
    for (int which = 0; which < 2; which++) {
        void *library = visit(which);
        traces[which] = trace_last;
        assert_true(trace_starts_with(stacks[which]));
        trace_unload(library);
    }
    assert_int_equal(FRAME_ADDRESS(traces[0].frames[0]), FRAME_ADDRESS(traces[1].frames[0]));
    for (int which = 0; which < 2; which++) {
        trace_last = traces[which];
        assert_true(trace_starts_with(stacks[which]));
        assert_true(trace_is_whole(&trace_last));
    }
}

static void reloading_adds_neither_frames_nor_memory(void **state)
{
    (void)state;
    frame_t first[2] = {0};
    size_t mapped = pages_mapped_bytes();
    /* Past the point where the tags' memo runs out of epochs. */
    for (int round = 0; round < 2200; round++) {
        int which = round % 2;
        trace_unload(visit(which));
        first[which] = first[which] ? first[which] : trace_last.frames[0];
        assert_int_equal(trace_last.frames[0], first[which]);
        assert_true(trace_is_whole(&trace_last));
    }
    assert_int_not_equal(first[0], first[1]);
    assert_int_equal(pages_mapped_bytes(), mapped);
}

/* As when another thread loads a plugin before the first has left the dlclose hook. */
static void a_successor_is_right_before_the_unload_has_ended(void **state)
{
    (void)state;
    void *library = visit(0);
    modules_before_unload(false);
    dlclose(library);
    library = visit(1);
    assert_true(trace_starts_with(stacks[1]));
    modules_after_unload();
    dlclose(visit(1));
    assert_true(trace_starts_with(stacks[1]));
    unwind_forget_code();
    trace_unload(library);
}

static void an_address_that_its_module_has_left_is_not_named_after_it(void **state)
{
    (void)state;
    trace_unload(visit(0));
    trace_last = (struct trace){1, {last_address}};
    modules_tag_frames(trace_last.frames, 1);
    assert_true(trace_starts_with("[unknown] "));
}

static _Atomic bool is_racing;
static _Atomic size_t racing_walks;

/* A stale return address can point into a module that is being unloaded. */
static void *walk_stale_addresses(void *unused)
{
    uintptr_t fake_stack[64] = {0};
    for (uintptr_t i = 0; is_racing; i++, racing_walks++) {
        struct unwind_site site = {last_address - 8 + i % 16, (uintptr_t)fake_stack, 0};
        trace_last.count = unwind_from_site(&trace_stack, &site, trace_last.frames, TRACE_DEPTH);
        modules_tag_frames(trace_last.frames, trace_last.count);
        if (i % 16 == 0)
            trace_names(&trace_last);
    }
    return unused;
}

static void walks_and_names_survive_a_racing_dlclose(void **state)
{
    (void)state;
    pthread_t thread;
    is_racing = true;
    assert_int_equal(pthread_create(&thread, NULL, walk_stale_addresses, NULL), 0);
    for (int round = 0; round < 1000 || racing_walks < 1000; round++) {
        trace_unload(visit(round % 2));
        if (round % 16 < 2)
            assert_true(trace_starts_with(stacks[round % 2]));
    }
    is_racing = false;
    pthread_join(thread, NULL);
}

static void a_child_can_unload_what_a_vanished_thread_held(void **state)
{
    (void)state;
    void *library = visit(0);
    struct loaded_module module;
    assert_true(loaded_open(&module, last_address));
    assert_int_not_equal(module.hold, 0);
    pid_t child = fork();
    if (!child) {
        modules_after_fork();
        trace_unload(library);
        trace_unload(visit(1));
        _exit(!trace_starts_with(stacks[1]));
    }
    loaded_close(&module);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    trace_unload(library);
}

int main(void)
{
    trace_start();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_successor_at_the_same_address_is_told_apart),
        cmocka_unit_test(reloading_adds_neither_frames_nor_memory),
        cmocka_unit_test(a_successor_is_right_before_the_unload_has_ended),
        cmocka_unit_test(an_address_that_its_module_has_left_is_not_named_after_it),
        cmocka_unit_test(walks_and_names_survive_a_racing_dlclose),
        cmocka_unit_test(a_child_can_unload_what_a_vanished_thread_held),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
