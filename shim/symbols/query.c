#include "symbols/query.h"

#include "symbols/module_info.h"

bool queries_all_named(const struct queries *queries)
{
    for (size_t i = 0; i < queries->count; i++) {
        if (!queries->items[i].symbol.name)
            return false;
    }
    return true;
}

void queries_name(const struct queries *queries, struct query *query, uint64_t start, size_t length)
{
    if (!length)
        return;
    query->symbol.name = module_info_copy_text(queries->space->pool, queries->space->buffer, length);
    query->symbol.start = start;
    queries->space->is_exhausted |= !query->symbol.name;
}

void queries_accept(const struct queries *queries,
                    size_t (*read_name)(const void *source, const struct query *query, char *buffer),
                    const void *source)
{
    const struct query *previous = NULL;
    for (struct query *query = queries->items; query < queries->items + queries->count; query++) {
        if (!query->best.rank)
            continue;
        if (previous && previous->best.name == query->best.name &&
            previous->best.start == query->best.start) {
            query->symbol.name = previous->symbol.name;
            query->symbol.start = previous->symbol.start;
        } else {
            queries_name(queries, query, query->best.start, read_name(source, query, queries->space->buffer));
        }
        query->best.rank = 0;
        previous = query;
    }
}
