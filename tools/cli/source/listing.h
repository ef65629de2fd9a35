/* The shim's files in an output directory, known by their names alone. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "tools/cli/common/error.h"
#include "tools/cli/common/memory.h"

/* KIND.PROGRAM.PID.TIME.RUN.SEQ.pb.gz */
struct listed_file {
    const char *path; /* with the directory */
    const char *name;
    const char *kind;
    const char *program;
    const char *run;
    pid_t pid;
    int64_t time; /* seconds since the epoch */
    uint64_t sequence;
};

/* PROGRAM.PID.RUN.sock */
struct listed_socket {
    const char *path;
    const char *program;
    const char *run;
    pid_t pid;
};

struct listing {
    struct listed_file *files; /* each run's together, by sequence and then kind; traces are left out */
    size_t file_count;
    struct listed_socket *sockets;
    size_t socket_count;
    struct arena arena;
};

/* Other names are passed over. On failure there is nothing to free. */
bool listing_read(const char *directory, struct listing *listing, struct error *error);
void listing_free(struct listing *listing);

/* The position after the last file of the run that files[first] belongs to. */
size_t listing_run_end(const struct listing *listing, size_t first);

/* Says that `directory` has no files of this kind, and which kinds it has. Returns false. */
bool listing_explain_missing(const struct listing *listing, const char *directory, const char *kind,
                             struct error *error);
