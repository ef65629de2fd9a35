/* profshim merge: many profiles as one. */
#include "tools/cli/profile/merge.h"
#include "tools/cli/source/source.h"

extern const struct command merge_command;

static int run(int argc, char **argv)
{
    struct source_options options = {0};
    const char *output = NULL;
    double scale = 1;
    const struct flag flags[] = {
        {"output", "FILE", "Where the sum goes; - for standard output", 'o', .required = true,
         .text = &output},
        {"scale", "N", "Multiply every value by N, which may be a fraction or negative", .number = &scale},
        SOURCE_FLAGS(&options),
        {0},
    };
    struct arguments sources = command_parse(&merge_command, flags, argc, argv);
    struct source source;
    struct error error;
    if (!source_load(sources.items, sources.count, &options, &source, &error))
        return error_report(&error);
    profile_scale(source.profile, scale);
    return source_write(&source, output);
}

const struct command merge_command = {
    .name = "merge",
    .operands = "SOURCE... -o FILE",
    .summary = "Add profiles up into one",
    .description = "The sources must have the same sample types. Addresses are matched by module,\n"
                   "wherever each process had loaded it.\n",
    .example = "profshim merge profshim-out -o cpu.pb.gz\n"
               "profshim merge monday.pb.gz tuesday.pb.gz --scale 0.5 -o mean.pb.gz\n",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
