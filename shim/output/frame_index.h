/* The distinct frames of some stacks, numbered and named. For the holder of the dump lock. */
#pragma once

#include "symbols/symbolizer.h"

/* Start as {.frames.pool = pool}. */
struct frame_index {
    struct bytes frames;    /* of frame_t, by number */
    struct symbol *symbols; /* by number, after frame_index_resolve */
    uint32_t *slots;        /* open addressing: a number plus 1 */
    unsigned slot_bits;
};

/* The frame's number, a new one if need be. When memory runs out it is 0, and frame_index_resolve fails. */
size_t frame_index_add(struct frame_index *index, frame_t frame);
/* Names all the frames. False when memory ran out. */
bool frame_index_resolve(struct frame_index *index, struct symbolizer *symbolizer);

static inline size_t frame_index_count(const struct frame_index *index)
{
    return index->frames.size / sizeof(frame_t);
}

static inline frame_t frame_index_frame(const struct frame_index *index, size_t number)
{
    return ((const frame_t *)index->frames.data)[number];
}
