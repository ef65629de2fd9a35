#include <dirent.h>
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/cli/common/elf_file.h"
#include "tools/cli/common/file.h"
#include "tools/cli/debuginfo/module.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

enum { NANOSECONDS = 1000000000 };

struct search {
    const struct pprof_mapping *mapping;
    int64_t time_ns;
    struct debug_module module;
};

/* How a path was come by. */
enum lead {
    LEAD_RECORDED, /* the mapping's own path, or next to it */
    LEAD_NAMED,    /* the mapping's name, in a debug directory */
    LEAD_ANY,      /* only its build id can tell */
};

static bool has_section(Elf *elf, const char *name)
{
    GElf_Shdr header;
    return elf_file_section(elf, name, &header) && header.sh_type != SHT_NOBITS;
}

/* A profile may name any path, and opening a device or a pipe can block or act. */
static Elf *open_elf(const char *path, struct stat *status)
{
    if (stat(path, status) != 0 || !S_ISREG(status->st_mode) || status->st_size < (off_t)sizeof(Elf32_Ehdr))
        return NULL;
    return elf_file_open(path);
}

/* NULL when it is the right file; else the reason, to free(). */
static char *find_fault(const struct search *search, Elf *elf, const char *path, enum lead lead,
                        time_t changed)
{
    char found[2 * ELF_FILE_MAX_BUILD_ID + 1];
    const char *wanted = search->mapping->build_id;
    elf_file_build_id(elf, found);
    if (*wanted && strcasecmp(found, wanted) != 0)
        return memory_format("%s has another build id (%s, not %s)", path, *found ? found : "none", wanted);
    if (!*wanted && lead == LEAD_RECORDED && search->time_ns && changed > search->time_ns / NANOSECONDS)
        return memory_format("%s is newer than the profile, which has no build id for it", path);
    return NULL;
}

/* Takes `path` over. */
static void try_path(struct search *search, enum lead lead, char *path)
{
    struct debug_module *module = &search->module;
    struct stat status;
    bool is_needed = !module->debug && (lead != LEAD_ANY || *search->mapping->build_id);
    Elf *elf = is_needed ? open_elf(path, &status) : NULL;
    char *fault = elf ? find_fault(search, elf, path, lead, status.st_mtime) : NULL;
    if (fault && !module->refusal && lead != LEAD_ANY) {
        module->refusal = fault;
    } else if (fault) {
        free(fault);
    } else if (elf) {
        if (!module->code && has_section(elf, ".text"))
            module->code = elf;
        if (has_section(elf, ".debug_info") || has_section(elf, ".zdebug_info")) {
            module->debug = elf;
            module->debug_path = memory_format("%s", path);
        }
    }
    if (elf != module->code && elf != module->debug)
        elf_end(elf);
    free(path);
}

static void try_build_id(struct search *search, const char *directory)
{
    const char *id = search->mapping->build_id;
    if (strlen(id) <= 2 || id[strspn(id, "0123456789abcdef")])
        return;
    try_path(search, LEAD_NAMED, memory_format("%s/.build-id/%.2s/%s.debug", directory, id, id + 2));
    try_path(search, LEAD_NAMED, memory_format("%s/%.2s/%s.debug", directory, id, id + 2));
    try_path(search, LEAD_NAMED, memory_format("%s/%s/debuginfo", directory, id)); /* debuginfod's cache */
}

static void try_debug_dir(struct search *search, const char *directory)
{
    const char *path = search->mapping->filename;
    try_build_id(search, directory);
    try_path(search, LEAD_NAMED, memory_format("%s/%s", directory, file_base_name(path)));
    try_path(search, LEAD_NAMED, memory_format("%s/%s.debug", directory, file_base_name(path)));
    try_path(search, LEAD_NAMED, memory_format("%s/%s", directory, path));
    try_path(search, LEAD_NAMED, memory_format("%s/%s.debug", directory, path));
    DIR *stream = opendir(directory);
    if (!stream)
        return;
    for (const struct dirent *entry; !search->module.debug && (entry = readdir(stream));)
        try_path(search, LEAD_ANY, memory_format("%s/%s", directory, entry->d_name));
    closedir(stream);
}

/* Where gdb would look. */
static void try_beside_code(struct search *search)
{
    const char *path = search->mapping->filename;
    int folder_length = (int)(file_base_name(path) - path);
    const char *link =
        search->module.code ? dwelf_elf_gnu_debuglink(search->module.code, &(GElf_Word){0}) : NULL;
    try_path(search, LEAD_RECORDED, memory_format("%s.debug", path));
    if (!link)
        return;
    try_path(search, LEAD_RECORDED, memory_format("%.*s%s", folder_length, path, link));
    try_path(search, LEAD_RECORDED, memory_format("%.*s.debug/%s", folder_length, path, link));
    try_path(search, LEAD_ANY, memory_format(SYSTEM_DEBUG_DIR "%.*s%s", folder_length, path, link));
}

struct debug_module debug_module_find(const struct pprof_mapping *mapping, int64_t time_ns,
                                      const struct symbolize_options *options)
{
    struct search search = {.mapping = mapping, .time_ns = time_ns};
    try_path(&search, LEAD_RECORDED, memory_format("%s", mapping->filename));
    for (size_t i = 0; i < options->debug_dir_count; i++)
        try_debug_dir(&search, options->debug_dirs[i]);
    try_build_id(&search, SYSTEM_DEBUG_DIR);
    try_beside_code(&search);
    return search.module;
}

void debug_module_close(struct debug_module *module)
{
    if (module->debug != module->code)
        elf_end(module->debug);
    elf_end(module->code);
    free(module->debug_path);
    free(module->refusal);
    free(module->symbols);
}
