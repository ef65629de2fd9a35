#include "tools/cli/common/hash_index.h"

#include <stdlib.h>
#include <string.h>

#include "tools/cli/common/memory.h"

enum { FIRST_CAPACITY = 64 };

struct hash_slot {
    uint32_t hash;
    uint32_t number; /* the position plus one; 0 in a free slot */
};

static void grow(struct hash_index *index)
{
    size_t capacity = index->capacity ? 2 * index->capacity : FIRST_CAPACITY;
    struct hash_slot *slots = memory_zeroed(capacity, sizeof *slots);
    for (size_t i = 0; i < index->capacity; i++) {
        if (!index->slots[i].number)
            continue;
        size_t at = index->slots[i].hash & (capacity - 1);
        while (slots[at].number)
            at = (at + 1) & (capacity - 1);
        slots[at] = index->slots[i];
    }
    free(index->slots);
    index->slots = slots;
    index->capacity = capacity;
}

uint32_t hash_index_intern(struct hash_index *index, uint64_t hash, hash_matches *matches, const void *key)
{
    if (2 * index->count >= index->capacity)
        grow(index);
    for (size_t at = (uint32_t)hash;; at++) {
        struct hash_slot *slot = &index->slots[at & (index->capacity - 1)];
        if (!slot->number) {
            *slot = (struct hash_slot){(uint32_t)hash, (uint32_t)++index->count};
            return slot->number - 1;
        }
        if (slot->hash == (uint32_t)hash && matches(key, slot->number - 1))
            return slot->number - 1;
    }
}

void hash_index_free(struct hash_index *index)
{
    free(index->slots);
    *index = (struct hash_index){0};
}

uint64_t hash_bytes(uint64_t hash, const void *data, size_t size)
{
    const uint8_t *at = data;
    uint64_t word;
    hash = hash_mix(hash, size);
    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = hash_mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | at[size - 1];
    return hash_mix(hash, word);
}
