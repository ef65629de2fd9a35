/* Finds a function's unwind entry through .eh_frame_hdr. It trusts none of the data. Safe anywhere. */
#pragma once

#include "symbols/image.h"

struct eh_frame_entry {
    uint64_t start; /* of the code that it covers */
    uint64_t end;
    struct cursor instructions; /* the entry's own */
    uint64_t common_start;      /* the instructions that come first, in the same segment */
    uint64_t common_end;
    uint32_t code_alignment;
    int32_t data_alignment;
    uint8_t return_register;
    uint8_t pointer_encoding;
    bool has_augmentation_data;
    bool is_signal_frame;
};

/* False when no entry covers `address`. */
bool eh_frame_find(struct image *image, uint64_t address, struct eh_frame_entry *entry);
/* Reads a pointer in one of the DW_EH_PE encodings. */
uint64_t eh_frame_pointer(struct cursor *cursor, uint8_t encoding);
