/* What a command is, and how it reads its arguments. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct command {
    const char *name;
    const char *operands;    /* "SOURCE... -o FILE", for the usage line */
    const char *summary;     /* one short line, without a full stop */
    const char *description; /* for --help: whole lines of up to 80 columns, or NULL */
    const char *example;     /* one or more whole lines */
    size_t min_operands;
    size_t max_operands;     /* SIZE_MAX for any number */
    bool operands_end_flags; /* everything from the first operand on is an operand, as in `run CMD -x` */
    /* argv[0] is the command's name. Returns an exit status. */
    int (*run)(int argc, char **argv);
};

/* The items point into argv and are followed by a NULL. The list itself lasts as long as the process. */
struct arguments {
    char **items;
    size_t count;
};

/* One option. Set exactly one of the targets; it keeps its value unless the option is given. */
struct flag {
    const char *name;       /* "output", for --output */
    const char *value_name; /* "FILE"; NULL with `on` */
    const char *help;       /* one sentence without a full stop; --help wraps it */
    char letter;            /* 'o', or 0 */
    bool required;

    bool *on;
    const char **text;
    struct arguments *list; /* may be repeated */
    uint64_t *count;        /* a whole number, 0 or more */
    double *number;         /* finite */
    int64_t *duration_ns;   /* "30", "500ms", "1h30m" */
    uint64_t *size;         /* "512k" */
};

/* Reads argv by `flags`, which ends with {0}, and returns the operands. Does not return after --help (status
 * 0) or bad usage (status 2). */
struct arguments command_parse(const struct command *command, const struct flag *flags, int argc,
                               char **argv);

/* Prints the message and a pointer to --help, and returns STATUS_USAGE. */
int command_usage_error(const struct command *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
