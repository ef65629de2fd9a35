#include "output/frame_index.h"

enum { FRAME_INDEX_FIRST_BITS = 7 };

static uint32_t *frame_index_slot(const struct frame_index *index, frame_t frame)
{
    size_t mask = ((size_t)1 << index->slot_bits) - 1;
    size_t at = (frame * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - index->slot_bits);
    while (index->slots[at] && frame_index_frame(index, index->slots[at] - 1) != frame)
        at = (at + 1) & mask;
    return &index->slots[at];
}

static void frame_index_grow(struct frame_index *index)
{
    index->slot_bits = index->slots ? index->slot_bits + 2 : FRAME_INDEX_FIRST_BITS;
    index->slots = pool_alloc(index->frames.pool, sizeof *index->slots << index->slot_bits);
    index->frames.failed |= !index->slots;
    for (size_t number = 0; index->slots && number < frame_index_count(index); number++)
        *frame_index_slot(index, frame_index_frame(index, number)) = (uint32_t)number + 1;
}

size_t frame_index_add(struct frame_index *index, frame_t frame)
{
    if (!index->slots && !index->frames.failed)
        frame_index_grow(index);
    if (index->frames.failed)
        return 0;
    uint32_t *slot = frame_index_slot(index, frame);
    if (*slot)
        return *slot - 1;
    size_t number = frame_index_count(index);
    bytes_append(&index->frames, &frame, sizeof frame);
    *slot = (uint32_t)number + 1;
    if (number >= (size_t)1 << (index->slot_bits - 1))
        frame_index_grow(index);
    return index->frames.failed ? 0 : number;
}

bool frame_index_resolve(struct frame_index *index, struct symbolizer *symbolizer)
{
    size_t count = frame_index_count(index);
    if (index->frames.failed || !count)
        return !index->frames.failed;
    index->symbols = pool_alloc(index->frames.pool, count * sizeof *index->symbols);
    return index->symbols &&
           symbolizer_resolve(symbolizer, (const frame_t *)index->frames.data, count, index->symbols);
}
