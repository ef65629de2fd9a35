/* How far `push` has got, on disk. docs/fleet.md describes the format, which later releases must keep
 * reading.
 *
 * A stream is one run's files of one kind. Each has a small record of its own, so a step costs the same
 * however many files there are. */
#pragma once

#include "tools/cli/common/file.h"
#include "tools/cli/common/string_set.h"
#include "tools/cli/source/listing.h"

enum { PUSH_STATE_VERSION = 1, PUSH_NO_BASELINE = -1 };

struct push_state {
    char *directory;
    int lock;
};

struct push_record {
    int64_t next;     /* the files before this sequence number are dealt with */
    int64_t samples;  /* of that file, how many have been sent */
    int64_t parts;    /* and in how many requests */
    int64_t baseline; /* the file that the next change is counted from, or PUSH_NO_BASELINE */
};

/* Each `destination` has a state of its own under `root`. Fails while another process has it open. */
bool push_state_open(struct push_state *state, const char *root, const char *destination,
                     struct error *error);
void push_state_close(struct push_state *state);

/* The name of the stream that a file belongs to, to free(). */
char *push_state_stream(const struct listed_file *file);

/* A stream that has no record starts at the beginning. */
bool push_state_load(const struct push_state *state, const char *stream, struct push_record *record,
                     struct error *error);
bool push_state_save(const struct push_state *state, const char *stream, const struct push_record *record,
                     struct error *error);

/* Saves a record whose baseline is `file`, with a copy of it, since PROFSHIM_KEEP may remove the original. */
bool push_state_save_baseline(const struct push_state *state, const char *stream,
                              const struct push_record *record, const struct blob *file, int64_t old_baseline,
                              struct error *error);
/* Where that copy is, to free(). */
char *push_state_baseline_path(const struct push_state *state, const char *stream, int64_t sequence);

/* Forgets the streams that are not in `present` and have not moved for a week. Adds to `present`. */
void push_state_prune(const struct push_state *state, struct string_set *present);
