#include "tools/cli/profile/write.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each map holds the ids written, by position in the profile; 0 until then. */
struct encoding {
    const struct profile *profile;
    struct pprof_writer *writer;
    uint64_t *mapping_ids, *function_ids, *location_ids;
    struct arena arena;
};

static uint64_t mapping_id(struct encoding *encoding, uint32_t position)
{
    if (position == PROFILE_NO_MAPPING)
        return 0;
    if (!encoding->mapping_ids[position])
        encoding->mapping_ids[position] =
            pprof_writer_add_mapping(encoding->writer, &encoding->profile->mappings[position]);
    return encoding->mapping_ids[position];
}

static uint64_t function_id(struct encoding *encoding, uint32_t position)
{
    if (!encoding->function_ids[position])
        encoding->function_ids[position] =
            pprof_writer_add_function(encoding->writer, &encoding->profile->functions[position]);
    return encoding->function_ids[position];
}

static uint64_t location_id(struct encoding *encoding, uint32_t position)
{
    if (encoding->location_ids[position])
        return encoding->location_ids[position];
    const struct profile_location *location = &encoding->profile->locations[position];
    struct pprof_line *lines = arena_alloc(&encoding->arena, location->line_count * sizeof *lines);
    for (size_t i = 0; i < location->line_count; i++) {
        const struct profile_line *line = &location->lines[i];
        lines[i] = (struct pprof_line){function_id(encoding, line->function), line->line, line->column};
    }
    struct pprof_location entry = {mapping_id(encoding, location->mapping), location->address, lines,
                                   location->line_count, location->is_folded};
    encoding->location_ids[position] = pprof_writer_add_location(encoding->writer, &entry);
    return encoding->location_ids[position];
}

static void write_samples(struct encoding *encoding)
{
    const struct profile *profile = encoding->profile;
    uint64_t *stack = arena_alloc(&encoding->arena, profile_max_depth(profile) * sizeof *stack);
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_sample *sample = &profile->samples[i];
        if (profile_values_are_zero(profile, sample->values))
            continue;
        for (size_t depth = 0; depth < sample->depth; depth++)
            stack[depth] = location_id(encoding, sample->locations[depth]);
        const struct profile_labels *labels = &profile->label_sets[sample->labels];
        pprof_writer_add_sample(encoding->writer, &(struct pprof_sample){stack, sample->depth, sample->values,
                                                                         labels->items, labels->count});
    }
}

struct blob profile_encode(const struct profile *profile)
{
    /* An arena never runs out, so neither does the writer. */
    struct encoding encoding = {.profile = profile, .arena = arena_new()};
    encoding.writer = pprof_writer_new(&encoding.arena.pool, &profile->header);
    encoding.mapping_ids = arena_alloc(&encoding.arena, profile->mapping_count * sizeof(uint64_t));
    encoding.function_ids = arena_alloc(&encoding.arena, profile->function_count * sizeof(uint64_t));
    encoding.location_ids = arena_alloc(&encoding.arena, profile->location_count * sizeof(uint64_t));
    for (size_t i = 0; i < profile->comment_count; i++)
        pprof_writer_add_comment(encoding.writer, profile->comments[i]);
    if (profile->mapping_count)
        mapping_id(&encoding, 0);
    write_samples(&encoding);

    struct bytes bytes = {.pool = &encoding.arena.pool};
    pprof_writer_finish(encoding.writer, &bytes);
    struct blob blob = {memcpy(memory_resize(NULL, bytes.size, 1), bytes.data, bytes.size), bytes.size};
    arena_free(&encoding.arena);
    return blob;
}

bool profile_write_file(const struct profile *profile, const char *path, struct error *error)
{
    if (strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        return error_set(error, "a profile is binary, and standard output is a terminal");
    struct blob blob = profile_encode(profile);
    bool written = file_write(path, blob.data, blob.size, error);
    free(blob.data);
    return written;
}
