#include "tools/cli/process/lineage.h"

#include <string.h>

#include "tools/cli/common/terminal.h"
#include "tools/cli/profile/read.h"

void lineage_begin(struct lineage *lineage, const char *directory)
{
    *lineage = (struct lineage){.directory = directory, .listing.arena = arena_new()};
    struct listing before;
    struct error error;
    if (!directory || !listing_read(directory, &before, &error))
        return;
    for (size_t i = 0; i < before.file_count; i++)
        string_set_add(&lineage->strangers, before.files[i].run);
    for (size_t i = 0; i < before.socket_count; i++)
        string_set_add(&lineage->strangers, before.sockets[i].run);
    lineage->stranger_count = lineage->strangers.count;
    listing_free(&before);
}

/* A file that does not say is taken for ours, so that the summary reports a bad one. */
static bool descends_from(struct lineage *lineage, const struct listed_file *file, pid_t root)
{
    if (string_set_add(&lineage->strangers, file->run) < lineage->stranger_count)
        return false;
    if (file->pid == root)
        return true;
    struct error error;
    progress_show("Reading %s", file->name);
    struct profile *profile = profile_read_file(file->path, &error);
    uint64_t its_root = profile ? profile_comment_number(profile, "root_pid") : 0;
    profile_free(profile);
    return !its_root || its_root == (uint64_t)root;
}

void lineage_settle(struct lineage *lineage, pid_t root)
{
    struct listing now;
    struct error error;
    if (!listing_read(lineage->directory, &now, &error))
        return;
    size_t kept = 0;
    for (size_t first = 0, end; first < now.file_count; first = end) {
        end = listing_run_end(&now, first);
        if (!descends_from(lineage, &now.files[first], root))
            continue;
        memmove(&now.files[kept], &now.files[first], (end - first) * sizeof *now.files);
        kept += end - first;
    }
    now.file_count = kept;
    lineage->listing = now;
    for (size_t i = 0; i < kept; i++)
        string_set_add(&lineage->own, now.files[i].run);
    lineage->own_count = lineage->own.count;
}

void lineage_free(struct lineage *lineage)
{
    listing_free(&lineage->listing);
    string_set_free(&lineage->strangers);
    string_set_free(&lineage->own);
}

bool lineage_has_file(void *context, const struct listed_file *file)
{
    struct lineage *lineage = context;
    return string_set_add(&lineage->own, file->run) < lineage->own_count;
}
