/* Distinct strings, numbered from 0 in the order of their arrival. Start as {0}. */
#pragma once

#include "tools/cli/common/hash_index.h"
#include "tools/cli/common/memory.h"

struct string_set {
    const char **strings; /* the strings themselves never move */
    size_t count;
    struct hash_index index;
    struct arena arena;
};

uint32_t string_set_add(struct string_set *set, const char *string);
/* `text` needs no terminator, and holds no NUL. */
uint32_t string_set_add_sized(struct string_set *set, const char *text, size_t size);
void string_set_free(struct string_set *set);
