#include "tools/cli/common/string_set.h"

#include <stdlib.h>
#include <string.h>

struct string_key {
    const struct string_set *set;
    const char *text;
    size_t size;
};

static bool string_matches(const void *context, uint32_t position)
{
    const struct string_key *key = context;
    const char *string = key->set->strings[position];
    return strncmp(string, key->text, key->size) == 0 && string[key->size] == '\0';
}

uint32_t string_set_add_sized(struct string_set *set, const char *text, size_t size)
{
    struct string_key key = {set, text, size};
    uint32_t position = hash_index_intern(&set->index, hash_bytes(0, text, size), string_matches, &key);
    if (position == set->count)
        ARRAY_APPEND(set->strings, set->count, memcpy(arena_alloc(&set->arena, size + 1), text, size));
    return position;
}

uint32_t string_set_add(struct string_set *set, const char *string)
{
    return string_set_add_sized(set, string, strlen(string));
}

void string_set_free(struct string_set *set)
{
    free(set->strings);
    hash_index_free(&set->index);
    arena_free(&set->arena);
    *set = (struct string_set){0};
}
