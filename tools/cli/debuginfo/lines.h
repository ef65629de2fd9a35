/* Source lines and inlined calls for many addresses at once, from DWARF. */
#pragma once

#include <libelf.h>

#include "tools/cli/common/memory.h"

/* Strings may be empty, but are not NULL. */
struct source_frame {
    const char *function; /* mangled, where the compiler recorded that */
    const char *file;
    int start_line;
    int line;
    int column;
};

struct lines_query {
    uint64_t address; /* in the ELF file */
    uint32_t owner;   /* the caller's */

    struct source_frame *frames; /* innermost first; the last is the real function */
    size_t frame_count;          /* 0 when DWARF has nothing */
};

/* Sorts the queries by address, and answers them with memory from `arena`. */
void lines_resolve(Elf *elf, struct lines_query *queries, size_t count, struct arena *arena);
