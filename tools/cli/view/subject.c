#include "tools/cli/view/subject.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/kind.h"
#include "tools/cli/net/endpoint.h"
#include "tools/cli/net/stop.h"
#include "tools/cli/profile/symbolize.h"
#include "tools/cli/source/bundle_entry.h"
#include "tools/cli/view/packet.h"
#include "tools/cli/view/page.h"

/* As in `profshim diff`: inlined frames on one side only, whose build is at hand, would all look like change.
 */
static void symbolize(const struct subject *subject, struct source *source)
{
    profile_symbolize(source->profile,
                      &(struct symbolize_options){.only_nameless = subject->options.base_name != NULL});
}

static bool load_kind(const struct subject *subject, char *name, const char *kind, struct source *source,
                      struct error *error)
{
    struct source_options options = subject->options.source;
    options.kind = kind;
    options.label_pid = subject->mode == SUBJECT_FIXED && !subject->options.base_name && subject->timeline;
    if (!source_load(&name, 1, &options, source, error))
        return false;
    symbolize(subject, source);
    return true;
}

static bool add_kind(struct subject *subject, const char *kind, struct error *error)
{
    struct source source;
    if (!load_kind(subject, subject->options.name, kind, &source, error))
        return false;
    string_set_add(&subject->kinds, kind);
    ARRAY_APPEND(subject->sources, subject->source_count, source);
    return true;
}

static bool is_bundle(const char *path)
{
    uint8_t start[4];
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(start, 1, sizeof start, file) : 0;
    if (file)
        fclose(file);
    return bundle_entry_recognizes((struct blob){start, size});
}

/* The kinds that a directory has, or that a bundle may have. */
static void list_kinds(const char *path, mode_t type, struct string_set *kinds)
{
    struct listing listing;
    if (S_ISDIR(type) && listing_read(path, &listing, &(struct error){0})) {
        timeline_list_kinds(&listing, kinds);
        listing_free(&listing);
    } else if (S_ISREG(type) && is_bundle(path)) {
        for (enum kind kind = 0; kind < KIND_TRACE; kind++)
            string_set_add(kinds, kind_name(kind));
    }
}

/* Without a CPU profile, and with no wish from the user, it is whichever kind there is. */
static bool open_fixed(struct subject *subject, const char *kind, const struct string_set *others,
                       struct error *error)
{
    const struct subject_options *options = &subject->options;
    if (!add_kind(subject, kind, error) && (options->source.kind || options->source.sample))
        return false;
    bool wants_all = options->use != SUBJECT_ONE_KIND && !options->base_name;
    for (size_t i = 0; i < others->count && (wants_all || !subject->source_count); i++)
        if (strcmp(others->strings[i], kind) != 0)
            add_kind(subject, others->strings[i], &(struct error){0});
    return subject->source_count > 0;
}

static bool open_source(struct subject *subject, mode_t type, struct error *error)
{
    const struct subject_options *options = &subject->options;
    const char *kind = source_kind(&options->source);
    bool follows = options->use == SUBJECT_FOLLOW;
    if (follows && (endpoint_is_url(options->name) || S_ISSOCK(type))) {
        subject->mode = SUBJECT_LIVE;
        bool is_valid = live_open(&subject->live, options->name, error);
        string_set_add(&subject->kinds, subject->live.own_kind ? subject->live.own_kind : kind);
        return is_valid;
    }
    struct string_set others = {0};
    list_kinds(options->name, type, &others);
    if (S_ISDIR(type))
        subject->timeline = timeline_new(options->name);
    bool opened = true;
    if (follows && S_ISDIR(type)) {
        subject->mode = SUBJECT_DIRECTORY;
        bool is_wished = options->source.kind || options->source.sample;
        string_set_add(&subject->kinds, is_wished || !others.count ? kind : others.strings[0]);
    } else {
        opened = open_fixed(subject, kind, &others, error);
    }
    string_set_free(&others);
    return opened;
}

bool subject_open(struct subject *subject, const struct subject_options *options, struct error *error)
{
    *subject = (struct subject){.options = *options, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct stat status;
    bool exists = strcmp(options->name, "-") != 0 && stat(options->name, &status) == 0;
    return open_source(subject, exists ? status.st_mode : 0, error) &&
           (!options->base_name ||
            load_kind(subject, options->base_name, subject->kinds.strings[0], &subject->base, error));
}

void subject_close(struct subject *subject)
{
    for (size_t i = 0; i < subject->source_count; i++)
        profile_free(subject->sources[i].profile);
    free(subject->sources);
    profile_free(subject->base.profile);
    string_set_free(&subject->kinds);
    timeline_free(subject->timeline);
    live_close(&subject->live);
}

/* To free(). A saved page travels, so it names no folder of this machine. */
static char *short_name(const char *source)
{
    struct source_name name = source_name(source);
    char *path = name.text;
    if (endpoint_is_url(source))
        return memory_format("%.*s", (int)strcspn(path, "?"), path);
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/'; length--)
        path[length - 1] = '\0';
    return memory_format("%s", file_base_name(path));
}

char *subject_title(const struct subject *subject)
{
    char *name = short_name(subject->options.name);
    if (!subject->options.base_name)
        return name;
    char *base = short_name(subject->options.base_name);
    char *title = memory_format("%s against %s", name, base);
    free(base);
    free(name);
    return title;
}

static const struct source *given_base(const struct subject *subject)
{
    return subject->base.profile ? &subject->base : NULL;
}

struct graph *subject_graph(const struct subject *subject, size_t kind, struct error *error)
{
    return graph_new(&subject->sources[kind], given_base(subject), GRAPH_BASE, error);
}

static struct graph *fixed_graph(const struct subject *subject, const char *kind, struct error *error)
{
    for (size_t i = 0; i < subject->source_count; i++)
        if (strcmp(subject->kinds.strings[i], kind) == 0)
            return subject_graph(subject, i, error);
    error_set(error, "there is no %s profile here", kind);
    return NULL;
}

/* Over a range, snapshots show what changed between its ends. Against a base, only their later end counts. */
static struct graph *directory_graph(struct subject *subject, const struct query *query, struct error *error)
{
    struct span base_span = query->base;
    enum graph_comparison comparison = GRAPH_BASE;
    if (!base_span.to && !given_base(subject) && query->at.from < query->at.to &&
        !timeline_kind_is_window(query->kind)) {
        base_span = (struct span){query->at.from, query->at.from};
        comparison = GRAPH_SPAN;
    }
    struct source shown = {0}, base = {0};
    struct graph *graph = NULL;
    if (timeline_load(subject->timeline, query, query->at, &shown, error) &&
        (!base_span.to || timeline_load(subject->timeline, query, base_span, &base, error))) {
        symbolize(subject, &shown);
        if (base.profile)
            symbolize(subject, &base);
        if (comparison == GRAPH_SPAN)
            shown.elapsed_ns = (query->at.to - query->at.from) * STOP_MILLISECOND;
        graph = graph_new(&shown, base.profile ? &base : given_base(subject), comparison, error);
    }
    profile_free(shown.profile);
    profile_free(base.profile);
    return graph;
}

static struct graph *live_graph(struct subject *subject, const struct query *query, json_t *extra,
                                struct error *error)
{
    struct live *live = &subject->live;
    bool is_first_kind = strcmp(query->kind, subject->kinds.strings[0]) == 0;
    if (!is_first_kind && (live->own_kind || !live_has_kind(query->kind))) {
        error_set(error, "there is no %s profile here", query->kind);
        return NULL;
    }
    struct source now;
    if (!live_fetch(live, query, &now, error))
        return NULL;
    json_object_set_new(extra, "kinds", live_kinds(live, now.profile));
    json_object_set_new(extra, "canGrow",
                        json_boolean(!given_base(subject) && live_can_grow(live, query->kind)));
    pthread_mutex_lock(&subject->lock);
    symbolize(subject, &now);
    const struct source *base = given_base(subject) ? given_base(subject) : live_baseline(live, query, &now);
    struct graph *graph = graph_new(&now, base, GRAPH_BASE, error);
    pthread_mutex_unlock(&subject->lock);
    profile_free(now.profile);
    return graph;
}

struct blob subject_packet(struct subject *subject, const struct query *query)
{
    struct error error;
    struct graph *graph;
    json_t *extra = json_object();
    if (subject->mode == SUBJECT_LIVE) {
        graph = live_graph(subject, query, extra, &error);
    } else if (subject->mode == SUBJECT_DIRECTORY) {
        pthread_mutex_lock(&subject->lock);
        graph = directory_graph(subject, query, &error);
        pthread_mutex_unlock(&subject->lock);
    } else {
        graph = fixed_graph(subject, query->kind, &error);
    }
    struct blob packet = graph ? packet_of_graph(graph, extra) : packet_of_error(&error);
    graph_free(graph);
    json_decref(extra);
    return packet;
}

json_t *subject_timeline(struct subject *subject, const char *known_version)
{
    pthread_mutex_lock(&subject->lock);
    json_t *description = timeline_describe(subject->timeline, known_version);
    pthread_mutex_unlock(&subject->lock);
    return description;
}

static json_t *save_kinds(struct subject *subject)
{
    json_t *saved = json_array();
    for (size_t i = 0; i < subject->kinds.count; i++) {
        struct blob packet = subject_packet(subject, &(struct query){.kind = subject->kinds.strings[i]});
        json_array_append_new(saved, page_saved_packet(&packet));
        free(packet.data);
    }
    return saved;
}

struct blob subject_page(struct subject *subject)
{
    static const char *const modes[] = {
        [SUBJECT_FIXED] = "fixed", [SUBJECT_DIRECTORY] = "directory", [SUBJECT_LIVE] = "live"};
    const struct subject_options *options = &subject->options;
    bool is_live = subject->mode == SUBJECT_LIVE;
    unsigned seconds = endpoint_whole_seconds(options->source.window_ns);
    char *title = subject_title(subject);
    /* clang-format off */
    json_t *source = json_pack("{so sb ss so so so sI sb}",
        "title", graph_text(title),
        "hasBase", options->base_name != NULL,
        "mode", modes[subject->mode],
        "kind", graph_text(subject->kinds.strings[0]),
        "sample", graph_text(options->source.sample ? options->source.sample : ""),
        "kinds", is_live ? live_kinds(&subject->live, NULL) : graph_texts(&subject->kinds),
        "seconds", (json_int_t)(seconds ? seconds : LIVE_DEFAULT_SECONDS),
        "offersSeconds", is_live && !subject->live.has_own_seconds);
    /* clang-format on */
    if (options->use != SUBJECT_FOLLOW)
        json_object_set_new(source, "saved", save_kinds(subject));
    struct blob page = page_render(source);
    json_decref(source);
    free(title);
    return page;
}
