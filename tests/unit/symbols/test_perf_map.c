#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols/modules.h"
#include "symbols/query.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/symbols/naming.h"

static char path[64], other_path[80];

static void write_map(const char *to, const char *text)
{
    FILE *file = fopen(to, "wx");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static int remove_maps(void **state)
{
    (void)state;
    unlink(path);
    unlink(other_path);
    return 0;
}

static void every_dialect_is_read(void **state)
{
    (void)state;
    write_map(path, "10000 100 JS:*fib /app/main.js:3:13\n"
                    "0x0000000000011000 0x0000000000000080 long Main.work(int)\r\n"
                    "not a line\n\n12000 10\n12000 fffffffffffffffff overflow\n"
                    "1A000\t10\tpy::f:<string>\n"
                    "13000 10 half writ");
    const frame_t frames[] = {0x100ff, 0x10100, 0x11000, 0x12000, 0x1a008, 0x13000, 0xffff};
    const char *const names[] = {"JS:*fib /app/main.js:3:13",
                                 "[unknown]",
                                 "long Main.work(int)",
                                 "[unknown]",
                                 "py::f:<string>",
                                 "[unknown]",
                                 "[unknown]"};
    const struct symbol *symbols = naming_resolve(frames, sizeof frames / sizeof frames[0]);
    for (size_t i = 0; i < sizeof frames / sizeof frames[0]; i++)
        assert_string_equal(symbols[i].name, names[i]);
    assert_int_equal(symbols[0].start, 0x10000);
}

static void the_last_line_for_an_address_wins(void **state)
{
    (void)state;
    write_map(path, "10000 100 old\n10080 10 new\n0 ffffffffffffffff everything\n10000 90 newest\n");
    assert_string_equal(naming_symbol(0x10088)->name, "newest");
    assert_string_equal(naming_symbol(0x10090)->name, "everything");
    const frame_t frames[] = {(uintptr_t)write_map, FRAME_LOST, 0x10000};
    const struct symbol *symbols = naming_resolve(frames, 3);
    assert_non_null(strstr(symbols[0].name, "write_map"));
    assert_string_equal(symbols[1].name, "[lost]");
}

static void a_large_map_with_an_endless_line_is_read(void **state)
{
    (void)state;
    enum { LINES = 5000, BASE = 0x100000, ENDLESS = 1234 };
    static frame_t frames[LINES];
    FILE *file = fopen(path, "wx");
    for (unsigned i = 0; i < LINES; i++) {
        frames[i] = BASE + 16 * i;
        fprintf(file, "%lx 10 f%u", frames[i], i);
        for (int piece = 0; i == ENDLESS && piece < QUERY_BUFFER_SIZE; piece++)
            fputs(" 100000 1 x", file);
        fputc('\n', file);
    }
    fclose(file);
    const struct symbol *symbols = naming_resolve(frames, LINES);
    for (unsigned i = 0; i < LINES; i++) {
        char name[16];
        size_t length = (size_t)snprintf(name, sizeof name, "f%u", i);
        assert_memory_equal(symbols[i].name, name, length + (i != ENDLESS));
    }
}

static void links_and_fifos_are_refused(void **state)
{
    (void)state;
    write_map(other_path, "10000 100 planted\n");
    assert_int_equal(symlink(other_path, path), 0);
    assert_string_equal(naming_symbol(0x10000)->name, "[unknown]");
    unlink(path);
    assert_int_equal(mkfifo(path, 0600), 0);
    assert_string_equal(naming_symbol(0x10000)->name, "[unknown]");
}

static void another_users_map_is_refused(void **state)
{
    (void)state;
    write_map(path, "10000 100 planted\n");
    if (geteuid() != 0 || chown(path, 12345, 12345) != 0)
        skip();
    assert_string_equal(naming_symbol(0x10000)->name, "[unknown]");
}

#define MAP_TEST(name) cmocka_unit_test_setup_teardown(name, remove_maps, remove_maps)

int main(void)
{
    modules_start();
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    snprintf(other_path, sizeof other_path, "%s.other", path);
    const struct CMUnitTest tests[] = {
        MAP_TEST(every_dialect_is_read),
        MAP_TEST(the_last_line_for_an_address_wins),
        MAP_TEST(a_large_map_with_an_endless_line_is_read),
        MAP_TEST(links_and_fifos_are_refused),
        MAP_TEST(another_users_map_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
