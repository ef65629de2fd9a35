#include "store/table.h"

#include "tests/unit/store/workers.h"

enum { STACKS = 5000, ROUNDS = 4 };

static struct table table = TABLE_INIT(ARENA_STACKS, 1);

struct tally {
    int64_t records, total, overflow, uneven;
};

static void add_up(const struct table_record *record, void *context)
{
    struct tally *tally = context;
    int64_t count = record->counters[0];
    tally->total += count;
    tally->overflow += record->key ? 0 : count;
    tally->records += record->key != NULL;
    tally->uneven += record->key && count != WORKERS * ROUNDS;
}

static struct tally tally_of(struct table *counted)
{
    struct tally tally = {0};
    table_visit(counted, add_up, &tally);
    return tally;
}

static void *record_all_stacks(void *unused)
{
    (void)unused;
    for (uint64_t i = 0; i < ROUNDS * STACKS * 2; i++) {
        uint64_t stack = i / 2 % STACKS;
        frame_t frames[] = {0x1000 + stack % 70, 0x2000 + stack / 70, 0x3000};
        table_add(table_find(&table, frames, 3, &(uint64_t){i % 2}, 1), 1);
    }
    return NULL;
}

static struct tally fill(size_t cap)
{
    arena_set_cap(cap);
    struct workers workers;
    workers_start(&workers, record_all_stacks);
    tally_of(&table);
    workers_join(&workers);
    return tally_of(&table);
}

static void racing_threads_share_one_record_for_each_key(void **state)
{
    (void)state;
    struct tally tally = fill(64 << 20);
    assert_int_equal(tally.records, 2 * STACKS);
    assert_int_equal(tally.uneven, 0);
    assert_int_equal(tally.overflow, 0);
    table_release(&table);
    assert_int_equal(arena_total_bytes(), 0);
}

static void a_full_table_keeps_its_total_and_leaves_room_for_others(void **state)
{
    (void)state;
    struct tally tally = fill(1 << 20);
    assert_int_equal(tally.total, WORKERS * ROUNDS * STACKS * 2);
    assert_true(tally.overflow > 0);
    struct arena blocks = {.use = ARENA_BLOCKS}, windows = {.use = ARENA_WINDOWS};
    assert_non_null(arena_alloc(&blocks, 128));
    while (arena_alloc(&blocks, 128))
        continue;
    assert_non_null(arena_alloc(&windows, 128));
    while (arena_alloc(&windows, 128))
        continue;
    assert_true(arena_total_bytes() <= 1 << 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(racing_threads_share_one_record_for_each_key),
        cmocka_unit_test(a_full_table_keeps_its_total_and_leaves_room_for_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
