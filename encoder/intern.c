#include "encoder/intern.h"

#include <string.h>

enum { INTERN_FIRST_CAPACITY = 64 };

struct intern_key {
    size_t size;
    uint8_t data[];
};

struct intern_slot {
    const struct intern_key *key; /* NULL: free */
    uint32_t hash;
    uint32_t number;
};

static uint64_t intern_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15; /* 2^64 over the golden ratio */
    return hash ^ hash >> 32;
}

/* A word at a time, since C++ names run to hundreds of bytes. */
static uint32_t intern_hash(const uint8_t *key, size_t size)
{
    uint64_t hash = size;
    uint64_t word;
    for (; size >= sizeof word; key += sizeof word, size -= sizeof word) {
        memcpy(&word, key, sizeof word);
        hash = intern_mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *key++;
    return (uint32_t)intern_mix(intern_mix(hash, word), 0);
}

static bool intern_grow(struct intern_table *table)
{
    size_t capacity = table->capacity ? table->capacity * 2 : INTERN_FIRST_CAPACITY;
    struct intern_slot *slots = pool_alloc(table->pool, capacity * sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < table->capacity; i++) {
        if (!table->slots[i].key)
            continue;
        size_t at = table->slots[i].hash & (capacity - 1);
        while (slots[at].key)
            at = (at + 1) & (capacity - 1);
        slots[at] = table->slots[i];
    }
    table->slots = slots;
    table->capacity = capacity;
    return true;
}

uint32_t intern_add(struct intern_table *table, const void *key, size_t size, bool *is_new)
{
    *is_new = false;
    if (table->count >= table->capacity / 4 * 3 && !intern_grow(table))
        return 0;
    uint32_t hash = intern_hash(key, size);
    size_t at = hash & (table->capacity - 1);
    for (; table->slots[at].key; at = (at + 1) & (table->capacity - 1)) {
        const struct intern_slot *slot = &table->slots[at];
        if (slot->hash == hash && slot->key->size == size && memcmp(slot->key->data, key, size) == 0)
            return slot->number;
    }
    struct intern_key *copy = pool_alloc(table->pool, sizeof *copy + size);
    if (!copy)
        return 0;
    copy->size = size;
    memcpy(copy->data, key, size);
    table->slots[at] = (struct intern_slot){copy, hash, ++table->count};
    *is_new = true;
    return table->count;
}
