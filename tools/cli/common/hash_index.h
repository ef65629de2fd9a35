/* A hash index over an array that the caller keeps: from an item's hash to its position. Start as {0}. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hash_index {
    struct hash_slot *slots;
    size_t capacity;
    size_t count;
};

/* Whether the item at `position` is the one that `key` describes. */
typedef bool hash_matches(const void *key, uint32_t position);

/* The position of the item that matches. If none does, it records and returns `index->count` as it was: the
 * caller then appends the item there. */
uint32_t hash_index_intern(struct hash_index *index, uint64_t hash, hash_matches *matches, const void *key);
void hash_index_free(struct hash_index *index);

static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    __uint128_t product = (__uint128_t)(hash ^ word ^ 0x2545f4914f6cdd1dU) * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(uint64_t hash, const void *data, size_t size);
