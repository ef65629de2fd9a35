/* profshim fold: collapsed stacks, the input of flame graph tools. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/cli/common/terminal.h"
#include "tools/cli/report/table.h"

extern const struct command fold_command;

struct folded {
    const char *stack;
    int64_t value;
};

struct folder {
    struct selection selection;
    char **names; /* as they are printed, by number */
    struct string_set stacks;
    struct folded *lines; /* in the order of `stacks` */
    size_t line_count;
    struct bytes text; /* the stack in hand */
};

/* To free(). Semicolons separate frames, but Rust's and Java's names may hold them. */
static char *printable_frame(const char *name)
{
    char *frame = terminal_escape(name);
    for (char *at = frame; (at = strchr(at, ';'));)
        *at = ',';
    return frame;
}

static void append_frame(struct bytes *text, const char *frame)
{
    if (text->size)
        bytes_append(text, ";", 1);
    bytes_append_string(text, frame);
}

static void fold_group(struct folder *folder, const struct selection_group *group, struct arguments keys)
{
    const struct selection *selection = &folder->selection;
    folder->text.size = 0;
    for (size_t i = 0; i < keys.count; i++) {
        char *label = memory_format("%s=%s", keys.items[i], group->values[i]),
             *frame = printable_frame(label);
        append_frame(&folder->text, frame);
        free(frame);
        free(label);
    }
    size_t root_size = folder->text.size;
    for (size_t i = 0; i < group->sample_count; i++) {
        const struct profile_sample *sample = &selection->source.profile->samples[group->samples[i]];
        size_t depth;
        const struct frame *stack = frames_of(selection->frames, sample, &depth);
        folder->text.size = root_size;
        if (!depth)
            append_frame(&folder->text, "<unknown>");
        while (depth)
            append_frame(&folder->text, folder->names[stack[--depth].name]);
        uint32_t line = string_set_add_sized(&folder->stacks, (char *)folder->text.data, folder->text.size);
        if (line == folder->line_count)
            ARRAY_APPEND(folder->lines, folder->line_count, (struct folded){folder->stacks.strings[line], 0});
        folder->lines[line].value = profile_sum(folder->lines[line].value, sample->values[selection->column]);
    }
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(((const struct folded *)left)->stack, ((const struct folded *)right)->stack);
}

static void print_folded(struct folder *folder, struct arguments keys)
{
    const struct selection *selection = &folder->selection;
    size_t name_count = frames_name_count(selection->frames);
    struct arena arena = arena_new();
    folder->text = (struct bytes){.pool = &arena.pool};
    folder->names = arena_alloc(&arena, name_count * sizeof(char *));
    for (uint32_t i = 0; i < name_count; i++)
        folder->names[i] = printable_frame(frames_name(selection->frames, i));

    for (size_t i = 0; i < (keys.count ? selection->group_count : 1); i++)
        fold_group(folder, keys.count ? &selection->groups[i] : &selection->all, keys);
    if (folder->line_count)
        qsort(folder->lines, folder->line_count, sizeof *folder->lines, compare_lines);
    for (size_t i = 0; i < folder->line_count; i++)
        if (folder->lines[i].value)
            printf("%s %" PRId64 "\n", folder->lines[i].stack, folder->lines[i].value);

    for (size_t i = 0; i < name_count; i++)
        free(folder->names[i]);
    free(folder->lines);
    string_set_free(&folder->stacks);
    arena_free(&arena);
}

static int run(int argc, char **argv)
{
    struct selection_options options = {0};
    const struct flag flags[] = {
        SELECTION_FLAGS(&options),
        SELECTION_FRAME_FLAGS(&options),
        {"group-by", "KEY",
         "Start each stack with a frame for this label, such as thread or program. May be repeated",
         .letter = 'g', .list = &options.group_by},
        {0},
    };
    struct folder folder = {0};
    int status = selection_load(&fold_command, command_parse(&fold_command, flags, argc, argv), &options,
                                &folder.selection);
    if (status != STATUS_DONE)
        return status;
    print_folded(&folder, options.group_by);
    table_print_notes(stderr, &folder.selection, "profshim: ");
    return selection_close(&folder.selection);
}

const struct command fold_command = {
    .name = "fold",
    .operands = "SOURCE...",
    .summary = "Print collapsed stacks, for flame graph tools",
    .description = "Each line is 'root;...;leaf VALUE', with the value in the profile's own unit.\n",
    .example = "profshim fold --group-by thread profshim-out > stacks.txt\n",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
