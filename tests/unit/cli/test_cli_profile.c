#include <stdlib.h>
#include <string.h>

#include "tests/unit/support/unit.h"
#include "tools/cli/common/gunzip.h"
#include "tools/cli/profile/merge.h"
#include "tools/cli/profile/read.h"
#include "tools/cli/profile/write.h"

enum { SAMPLES = 12, LABELS = 20 };

/* Samples of growing depth and ever more labels, in a module loaded at `start`. */
static struct profile *make_profile(uint64_t start, int64_t value)
{
    static const struct pprof_value_type type = {"space", "bytes"};
    struct profile *profile =
        profile_new(&(struct pprof_header){.sample_types = &type, .sample_type_count = 1});
    uint32_t mapping =
        profile_add_mapping(profile, &(struct pprof_mapping){start, start + 4096, .build_id = "ab"});
    struct profile_line line = {profile_add_function(profile, &(struct pprof_function){.name = "f"}), 7, 3};
    struct pprof_label labels[LABELS];
    for (int i = 0; i < LABELS; i++)
        labels[i] = (struct pprof_label){.key = "key", .text = i % 2 ? "text" : NULL, .number = LABELS - i};
    uint32_t stack[SAMPLES];
    for (uint32_t i = 0; i < SAMPLES; i++) {
        stack[i] =
            profile_add_location(profile, &(struct profile_location){start + i, &line, 1, mapping, false});
        uint32_t set = profile_add_labels(profile, labels, i == SAMPLES - 1 ? LABELS : i % 3);
        profile_add_sample(profile, &(struct profile_sample){stack, &value, i, set});
    }
    return profile;
}

static struct profile *write_and_read(const struct profile *profile)
{
    struct blob blob = profile_encode(profile);
    struct profile *read = profile_read(blob.data, blob.size, &(struct error){0});
    free(blob.data);
    assert_non_null(read);
    return read;
}

static void a_profile_less_its_copy_at_another_address_is_empty(void **state)
{
    (void)state;
    struct profile *profile = make_profile(0x1000, 5), *moved = make_profile(0x7f000, 5);
    struct profile *copy = write_and_read(moved);
    assert_int_equal(profile_total(copy, 0), 5 * SAMPLES);
    assert_true(profile_subtract(&profile, copy, &(struct error){0}));
    assert_int_equal(profile->sample_count, SAMPLES);
    struct profile *empty = write_and_read(profile);
    assert_int_equal(empty->sample_count + empty->location_count + empty->function_count, 0);
    assert_int_equal(empty->mapping_count, 1);
    profile_free(empty);
    profile_free(copy);
    profile_free(moved);
    profile_free(profile);
}

static void sums_stop_at_the_ends_of_the_range(void **state)
{
    (void)state;
    struct profile *huge = make_profile(0x1000, INT64_MAX), *sum = NULL;
    for (int i = 0; i < 2; i++)
        assert_true(profile_merge(&sum, huge, NULL, &(struct error){0}));
    assert_true(sum->samples[0].values[0] == INT64_MAX);
    profile_scale(sum, -3);
    assert_true(profile_total(sum, 0) == INT64_MIN);
    profile_free(sum);
    profile_free(huge);
}

/* The sanitizers do most of the checking here. */
static void damage_gives_a_profile_or_a_message(void **state)
{
    (void)state;
    struct profile *profile = make_profile(0x1000, 5);
    struct blob zipped = profile_encode(profile), plain;
    struct error error;
    assert_true(gunzip(zipped.data, zipped.size, &plain, &error));
    for (size_t size = 0; size < zipped.size; size++)
        assert_null(profile_read(zipped.data, size, &error));
    for (size_t bit = 0; bit < 8 * plain.size; bit++) {
        plain.data[bit / 8] ^= 1 << bit % 8;
        error.message[0] = '\0';
        struct profile *damaged = profile_read(plain.data, plain.size, &error);
        assert_true(!damaged == (error.message[0] != '\0'));
        profile_free(damaged);
        plain.data[bit / 8] ^= 1 << bit % 8;
    }
    free(plain.data);
    free(zipped.data);
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_profile_less_its_copy_at_another_address_is_empty),
        cmocka_unit_test(sums_stop_at_the_ends_of_the_range),
        cmocka_unit_test(damage_gives_a_profile_or_a_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
