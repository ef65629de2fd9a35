/* dwarf_getscopes walks a compilation unit once for each address, and misses functions nested in others,
 * where compilers put lambdas. Here each unit that holds any of the addresses is walked once for all of them.
 */
#include "tools/cli/debuginfo/lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

#include "tools/cli/profile/demangle.h"

enum { MAX_NESTING = 512, MAX_REFERENCES = 8 };

/* A function, or an inlined call, that covers an address. */
struct scope {
    Dwarf_Die die;
    const struct scope *caller;
};

/* A namespace, type or function, which may qualify the names inside it. */
struct container {
    Dwarf_Die die;
    size_t parent; /* its position plus one, or 0 */
};

struct resolver {
    struct lines_query *queries;
    size_t count;
    const struct scope **innermost; /* by query */
    struct arena *arena;

    /* Of the unit in hand. */
    Dwarf_Die unit;               /* the one with the line table */
    struct container *containers; /* in the file's order */
    size_t container_count;
};

/* Steps through the queries that an entry's address ranges cover. */
struct cover {
    Dwarf_Die *die;
    ptrdiff_t next_range;
    Dwarf_Addr base, end;
    size_t query;
};

static size_t first_query_from(const struct resolver *resolver, uint64_t address)
{
    size_t low = 0;
    for (size_t left = resolver->count; left;) {
        size_t half = left / 2;
        bool is_below = resolver->queries[low + half].address < address;
        low += is_below ? half + 1 : 0;
        left = is_below ? left - half - 1 : half;
    }
    return low;
}

static bool cover_next(const struct resolver *resolver, struct cover *cover)
{
    cover->query++;
    while (cover->query >= resolver->count || resolver->queries[cover->query].address >= cover->end) {
        Dwarf_Addr start;
        cover->next_range = dwarf_ranges(cover->die, cover->next_range, &cover->base, &start, &cover->end);
        if (cover->next_range <= 0)
            return false;
        /* Linkers leave the code that they discard at address 0. */
        cover->query = start ? first_query_from(resolver, start) : resolver->count;
    }
    return true;
}

static void note_scope(struct resolver *resolver, Dwarf_Die *die, bool is_inlined)
{
    for (struct cover cover = {.die = die}; cover_next(resolver, &cover);) {
        const struct scope **innermost = &resolver->innermost[cover.query];
        if (is_inlined && !*innermost)
            continue;
        struct scope scope = {*die, is_inlined ? *innermost : NULL};
        *innermost = arena_copy(resolver->arena, &scope, sizeof scope);
    }
}

static void walk(struct resolver *resolver, Dwarf_Die *parent, size_t container, unsigned nesting)
{
    Dwarf_Die die;
    if (nesting > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
            note_scope(resolver, &die, tag == DW_TAG_inlined_subroutine);
        if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block || tag == DW_TAG_module) {
            walk(resolver, &die, container, nesting + 1);
        } else if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
                   tag == DW_TAG_structure_type || tag == DW_TAG_union_type) {
            ARRAY_APPEND(resolver->containers, resolver->container_count, (struct container){die, container});
            walk(resolver, &die, resolver->container_count, nesting + 1);
        }
    } while (dwarf_siblingof(&die, &die) == 0);
}

static int compare_containers(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct container *)left)->die.addr;
    uintptr_t b = (uintptr_t)((const struct container *)right)->die.addr;
    return (a > b) - (a < b);
}

/* What the function was declared in, or NULL. */
static struct container *find_parent(const struct resolver *resolver, Dwarf_Die die)
{
    Dwarf_Attribute reference;
    for (int i = 0; i < MAX_REFERENCES && (dwarf_attr(&die, DW_AT_abstract_origin, &reference) ||
                                           dwarf_attr(&die, DW_AT_specification, &reference));
         i++)
        dwarf_formref_die(&reference, &die);
    const struct container *found = bsearch(&(struct container){.die = die}, resolver->containers,
                                            resolver->container_count, sizeof *found, compare_containers);
    return found && found->parent ? &resolver->containers[found->parent - 1] : NULL;
}

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
    return dwarf_formstring(dwarf_attr_integrate(die, name, &(Dwarf_Attribute){0}));
}

static int number_attribute(Dwarf_Die *die, unsigned name, int otherwise)
{
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &(Dwarf_Attribute){0}), &value) ? otherwise
                                                                                           : (int)value;
}

static const char *keep(struct resolver *resolver, const char *text)
{
    return text ? arena_copy(resolver->arena, text, strlen(text) + 1) : "";
}

/* GCC records no mangled name for a C++ function with internal linkage, and "operator()" alone says nothing.
 */
static char *qualified_name(const struct resolver *resolver, Dwarf_Die *die, unsigned nesting)
{
    int tag = dwarf_tag(die);
    const char *name = string_attribute(die, DW_AT_name);
    if (!name && tag == DW_TAG_namespace)
        name = "(anonymous namespace)";
    else if (!name || strncmp(name, "<lambda", strlen("<lambda")) == 0)
        name = "{lambda}";
    struct container *parent = nesting < MAX_NESTING ? find_parent(resolver, *die) : NULL;
    char *outer = parent ? qualified_name(resolver, &parent->die, nesting + 1) : NULL;
    char *whole = memory_format("%s%s%s", outer ? outer : "", outer ? "::" : "", name);
    free(outer);
    return whole;
}

static const char *function_name(struct resolver *resolver, Dwarf_Die *die)
{
    const char *linkage = string_attribute(die, DW_AT_linkage_name),
               *plain = string_attribute(die, DW_AT_name);
    if (!linkage)
        linkage = string_attribute(die, DW_AT_MIPS_linkage_name);
    bool is_mangled = linkage && linkage[0] == '_' && (linkage[1] == 'Z' || linkage[1] == 'R');
    if (is_mangled || !plain)
        return keep(resolver, linkage);
    char *name = qualified_name(resolver, die, 0);
    if (strchr(name, '<'))
        demangle_drop_lists(name);
    const char *kept = keep(resolver, name);
    free(name);
    return kept;
}

static const char *source_path(struct resolver *resolver, const char *file)
{
    const char *folder = file && *file != '/' ? string_attribute(&resolver->unit, DW_AT_comp_dir) : NULL;
    if (!folder || *folder != '/')
        return keep(resolver, file);
    char *path = arena_alloc(resolver->arena, strlen(folder) + strlen(file) + 2);
    stpcpy(stpcpy(stpcpy(path, folder), "/"), file);
    return path;
}

static void answer(struct resolver *resolver, size_t position)
{
    struct lines_query *query = &resolver->queries[position];
    const struct scope *scope = resolver->innermost[position];
    Dwarf_Line *line = dwarf_getsrc_die(&resolver->unit, query->address);
    if (!line && !scope)
        return;
    query->frame_count = 1;
    for (const struct scope *outer = scope; outer && outer->caller; outer = outer->caller)
        query->frame_count++;
    query->frames = arena_alloc(resolver->arena, query->frame_count * sizeof *query->frames);

    /* The line table places the innermost frame, and each inlined call places its caller's. */
    struct source_frame *frame = query->frames;
    *frame = (struct source_frame){"", source_path(resolver, dwarf_linesrc(line, NULL, NULL)), 0, 0, 0};
    dwarf_lineno(line, &frame->line);
    dwarf_linecol(line, &frame->column);
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(&resolver->unit, &files, NULL);
    for (; scope; scope = scope->caller) {
        Dwarf_Die die = scope->die;
        frame->function = function_name(resolver, &die);
        frame->start_line = number_attribute(&die, DW_AT_decl_line, 0);
        if (!scope->caller)
            break;
        frame++;
        size_t file = (size_t)number_attribute(&die, DW_AT_call_file, -1);
        frame->file = source_path(resolver, dwarf_filesrc(files, file, NULL, NULL));
        frame->line = number_attribute(&die, DW_AT_call_line, 0);
        frame->column = number_attribute(&die, DW_AT_call_column, 0);
    }
}

static void resolve_unit(struct resolver *resolver, Dwarf_Die *entries)
{
    bool is_walked = false;
    for (struct cover cover = {.die = &resolver->unit}; cover_next(resolver, &cover);) {
        if (resolver->queries[cover.query].frame_count)
            continue;
        if (!is_walked) {
            resolver->container_count = 0;
            walk(resolver, entries, 0, 0);
            is_walked = true;
        }
        answer(resolver, cover.query);
    }
}

static int compare_queries(const void *left, const void *right)
{
    const struct lines_query *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

void lines_resolve(Elf *elf, struct lines_query *queries, size_t count, struct arena *arena)
{
    Dwarf *dwarf = count ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (!dwarf)
        return;
    qsort(queries, count, sizeof *queries, compare_queries);
    struct resolver resolver = {.queries = queries, .count = count, .arena = arena};
    resolver.innermost = arena_alloc(arena, count * sizeof(void *));
    resolver.containers = memory_grow(NULL, 0, sizeof *resolver.containers);
    Dwarf_Die split;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(dwarf, unit, &unit, NULL, &type, &resolver.unit, &split) == 0;)
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            resolve_unit(&resolver, type == DW_UT_skeleton && split.addr ? &split : &resolver.unit);
    free(resolver.containers);
    dwarf_end(dwarf);
}
