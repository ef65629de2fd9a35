/* Which files in an output directory a program and its descendants wrote, where others write too. */
#pragma once

#include "tools/cli/common/string_set.h"
#include "tools/cli/source/listing.h"

struct lineage {
    const char *directory;
    /* Run ids. Asking a set adds to it, so only those below its count belong. */
    struct string_set strangers, own;
    size_t stranger_count, own_count;
    struct listing listing; /* our files alone, once settled */
};

/* Before the program starts. `directory` may be NULL, or not be there yet. */
void lineage_begin(struct lineage *lineage, const char *directory);
/* After it has ended. */
void lineage_settle(struct lineage *lineage, pid_t root);
void lineage_free(struct lineage *lineage);

/* For source_options.wants_file; `context` is the lineage. */
bool lineage_has_file(void *context, const struct listed_file *file);
