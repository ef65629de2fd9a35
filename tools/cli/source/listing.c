#include "tools/cli/source/listing.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tools/cli/common/string_set.h"

enum { FILE_FIELDS = 6, SOCKET_FIELDS = 3 };

/* Splits what comes before `suffix` into `count` fields at its last dots: the first field may hold dots. */
static bool split_name(struct arena *arena, const char *name, const char *suffix, char **fields, size_t count)
{
    size_t length = strlen(name);
    if (name[0] == '.' || length <= strlen(suffix) || strcmp(name + length - strlen(suffix), suffix) != 0)
        return false;
    fields[0] = arena_copy(arena, name, length);
    fields[0][length - strlen(suffix)] = '\0';
    while (--count) {
        char *dot = strrchr(fields[0], '.');
        if (!dot)
            return false;
        *dot = '\0';
        fields[count] = dot + 1;
    }
    return true;
}

static bool parse_number(const char *text, uint64_t most, uint64_t *number)
{
    char *end;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && *number <= most;
}

static bool parse_time(const char *text, int64_t *seconds)
{
    struct tm parts = {0};
    const char *end = strptime(text, "%Y%m%dT%H%M%SZ", &parts);
    *seconds = timegm(&parts);
    return end && !*end;
}

static const char *join(struct arena *arena, const char *directory, const char *name)
{
    size_t length = strlen(directory);
    char *path = arena_alloc(arena, length + strlen(name) + 2);
    stpcpy(stpcpy(stpcpy(path, directory), length && directory[length - 1] == '/' ? "" : "/"), name);
    return path;
}

static void add_entry(struct listing *listing, const char *directory, const char *name)
{
    char *fields[FILE_FIELDS];
    uint64_t pid;
    struct listed_file file;
    if (split_name(&listing->arena, name, ".pb.gz", fields, FILE_FIELDS) &&
        parse_number(fields[2], INT_MAX, &pid) && parse_time(fields[3], &file.time) &&
        parse_number(fields[5], UINT64_MAX, &file.sequence)) {
        file.path = join(&listing->arena, directory, name);
        file.name = strrchr(file.path, '/') + 1;
        file.kind = fields[0];
        file.program = fields[1];
        file.pid = (pid_t)pid;
        file.run = fields[4];
        ARRAY_APPEND(listing->files, listing->file_count, file);
    } else if (split_name(&listing->arena, name, ".sock", fields, SOCKET_FIELDS) &&
               parse_number(fields[1], INT_MAX, &pid)) {
        struct listed_socket socket = {join(&listing->arena, directory, name), fields[0], fields[2],
                                       (pid_t)pid};
        ARRAY_APPEND(listing->sockets, listing->socket_count, socket);
    }
}

/* By pid first, which is roughly the order of starting, and puts a tree's root first. */
static int compare_runs(const struct listed_file *a, const struct listed_file *b)
{
    return a->pid != b->pid ? (a->pid > b->pid) - (a->pid < b->pid) : strcmp(a->run, b->run);
}

static int compare_files(const void *left, const void *right)
{
    const struct listed_file *a = left, *b = right;
    int order = compare_runs(a, b);
    if (!order)
        order = (a->sequence > b->sequence) - (a->sequence < b->sequence);
    return order ? order : strcmp(a->name, b->name);
}

static int compare_sockets(const void *left, const void *right)
{
    return strcmp(((const struct listed_socket *)left)->path, ((const struct listed_socket *)right)->path);
}

bool listing_read(const char *directory, struct listing *listing, struct error *error)
{
    *listing = (struct listing){.arena = arena_new()};
    DIR *stream = opendir(directory);
    if (!stream)
        return error_set(error, "%s: %s", directory, strerror(errno));
    for (const struct dirent *entry; (entry = readdir(stream));)
        add_entry(listing, directory, entry->d_name);
    closedir(stream);
    if (listing->file_count)
        qsort(listing->files, listing->file_count, sizeof *listing->files, compare_files);
    if (listing->socket_count)
        qsort(listing->sockets, listing->socket_count, sizeof *listing->sockets, compare_sockets);
    return true;
}

void listing_free(struct listing *listing)
{
    free(listing->files);
    free(listing->sockets);
    arena_free(&listing->arena);
    *listing = (struct listing){0};
}

size_t listing_run_end(const struct listing *listing, size_t first)
{
    size_t end = first;
    while (end < listing->file_count && compare_runs(&listing->files[first], &listing->files[end]) == 0)
        end++;
    return end;
}

bool listing_explain_missing(const struct listing *listing, const char *directory, const char *kind,
                             struct error *error)
{
    if (!listing->file_count)
        return error_set(error, "%s: none of the shim's profiles are there; name other files one by one",
                         directory);
    struct string_set kinds = {0};
    error_set(error, "%s: no %s files; the kinds there are", directory, kind);
    for (size_t i = 0; i < listing->file_count; i++) {
        size_t known = kinds.count;
        if (string_set_add(&kinds, listing->files[i].kind) == known)
            error_set(error, "%s%s %s", error->message, known ? "," : "", listing->files[i].kind);
    }
    string_set_free(&kinds);
    return false;
}
