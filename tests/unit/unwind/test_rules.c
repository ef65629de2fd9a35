/* The rule cache: it may forget, but it never answers with another address's rule. */
#include <pthread.h>

#include "tests/unit/support/unit.h"
#include "unwind/rule.h"
#include "unwind/unwind.h"

enum { THREADS = 3, MODULES = 4, SITES = 40000, WORKING_SET = 2000 };

static const struct loaded_module permanent = {.is_permanent = true}, held = {.hold = 1}, vanishing = {0};

/* Evenly spaced, as generated functions are, and in modules that differ only in their high bits. */
static frame_t site(size_t number)
{
    return 0x555555554000 + (number / MODULES) * 64 + ((frame_t)(number % MODULES) << 40);
}

static rule_t rule_of(size_t number)
{
    return (rule_t)(1 + number % 2000) << RULE_CFA_SHIFT;
}

static uintptr_t cached_offset(size_t number)
{
    return rule_cfa_offset(rule_find(rule_key(site(number)), rule_set_mask));
}

static void unloading_spares_permanent_rules(void **state)
{
    (void)state;
    rule_remember(site(0), rule_of(0), &permanent);
    rule_remember(site(4), rule_of(4), &held);
    rule_remember(site(8), rule_of(8), &vanishing);
    assert_int_equal(cached_offset(4), rule_of(4));
    assert_int_equal(cached_offset(8), 0);
    loaded_begin_unload();
    loaded_begin_unload();
    loaded_end_unload();
    unwind_forget_code();
    assert_false(rule_cache_is_current());
    loaded_end_unload();
    assert_false(rule_cache_is_current());
    unwind_forget_code();
    assert_true(rule_cache_is_current());
    assert_int_equal(cached_offset(0), rule_of(0));
    assert_int_equal(cached_offset(4), 0);
}

static void the_cache_grows_to_hold_a_working_set(void **state)
{
    (void)state;
    size_t misses = 0;
    for (int round = 0; round < 20; round++) {
        misses = 0;
        for (size_t i = 0; i < MODULES * WORKING_SET; i += MODULES) {
            if (!cached_offset(i)) {
                rule_remember(site(i), rule_of(i), &permanent);
                misses++;
            }
        }
    }
    assert_in_range(misses, 0, WORKING_SET / 20);
}

static void *churn(void *first)
{
    uintptr_t wrong = 0;
    for (size_t step = 0; step < 5UL * SITES; step++) {
        size_t number = ((uintptr_t)first + step * 7) % SITES;
        uintptr_t offset = cached_offset(number);
        wrong += offset && offset != rule_of(number);
        rule_remember(site(number), rule_of(number), number % 3 ? &permanent : &held);
        if (step % 20000 == 0)
            unwind_forget_code();
    }
    return (void *)wrong;
}

static void threads_never_see_a_wrong_rule(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn, (void *)i), 0);
    for (int i = 0; i < THREADS; i++) {
        void *wrong;
        pthread_join(threads[i], &wrong);
        assert_null(wrong);
    }
    assert_int_equal(rule_set_mask, RULE_MAX_SETS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unloading_spares_permanent_rules),
        cmocka_unit_test(the_cache_grows_to_hold_a_working_set),
        cmocka_unit_test(threads_never_see_a_wrong_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
