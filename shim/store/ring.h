/* A log of records that keeps the newest. Lock-free and safe anywhere: a writer waits for nobody, and a
 * reader sees a record whole or not at all.
 *
 * A record takes one or more consecutive slots. Positions count slots from the ring's creation, and a slot's
 * stamp says which position it holds. */
#pragma once

#include <stdatomic.h>

#include "encoder/bytes.h"

enum { RING_SLOT_WORDS = 7 };

struct ring_slot {
    _Atomic uint64_t stamp;
    _Atomic uint64_t words[RING_SLOT_WORDS];
};

/* Starts zeroed. Until it has slots, every record is dropped. */
struct ring {
    struct ring_slot *_Atomic slots;
    size_t capacity;
    _Alignas(64) _Atomic uint64_t head; /* the next position */
    _Atomic uint64_t records;           /* offered, whether kept or not */
    _Atomic uint64_t dropped;           /* lost other than by growing old */
};

/* Gives it zeroed memory, once. */
void ring_equip(struct ring *ring, void *memory, size_t size);

/* Adds the record that is `header` and then `body`. The body is padded with zeros to whole words. */
void ring_add(struct ring *ring, const uint64_t *header, size_t header_words, const void *body,
              size_t body_size);
/* Counts a record that could not even be offered. */
void ring_drop(struct ring *ring);

struct ring_copy {
    const uint64_t *words; /* the records, newest first, with nothing between them */
    size_t records;
    uint64_t offered; /* the ring's count at that moment */
    bool is_cut;      /* older ones have been overwritten */
};

/* Copies the records from position `start` on, but for those still being written. False when the pool is out
 * of memory. */
bool ring_copy(struct ring *ring, uint64_t start, struct pool *pool, struct ring_copy *copy);
