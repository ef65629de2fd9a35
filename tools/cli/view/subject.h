/* What `profshim view` was started on, and the graphs that the page may ask of it. Any thread may ask. */
#pragma once

#include <pthread.h>

#include "tools/cli/common/file.h"
#include "tools/cli/view/graph.h"
#include "tools/cli/view/live.h"
#include "tools/cli/view/timeline.h"

struct subject_options {
    char *name;
    char *base_name; /* or NULL */
    struct source_options source;
    enum {
        SUBJECT_FOLLOW,    /* directories and endpoints are read again for each query */
        SUBJECT_ALL_KINDS, /* read now, once */
        SUBJECT_ONE_KIND,
    } use;
};

struct subject {
    struct subject_options options;
    enum { SUBJECT_FIXED, SUBJECT_DIRECTORY, SUBJECT_LIVE } mode;
    struct string_set kinds; /* the first is the one to show first */
    struct graph **graphs;   /* when fixed, by kind */
    size_t graph_count;
    size_t skipped_count; /* bad files among those that were read once */
    struct timeline *timeline;
    struct live live;
    struct source base;
    pthread_mutex_t lock; /* guards `timeline` and `live`, but is not held while a window is recorded */
};

/* Call subject_close whatever it returns. */
bool subject_open(struct subject *subject, const struct subject_options *options, struct error *error);
void subject_close(struct subject *subject);

/* The page, with every kind inside it unless the subject is followed. */
struct blob subject_page(struct subject *subject);
/* "SOURCE" or "SOURCE against BASE", without folders or passwords, to free(). */
char *subject_title(const struct subject *subject);

/* The answer to a query: a graph, or why there is none. */
struct blob subject_packet(struct subject *subject, const struct query *query);
/* See timeline_describe. The subject must be a directory. */
json_t *subject_timeline(struct subject *subject, const char *known_version);
