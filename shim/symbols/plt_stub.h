/* Recognises a PLT stub by its instructions. Each architecture has its own definition. Safe anywhere. */
#pragma once

#include "symbols/image.h"

struct plt_stub {
    uint64_t start;
    uint64_t slot;   /* that it jumps through; 0 for the stubs that lead to the loader */
    uint32_t pushed; /* bytes put on the stack since the call, before the instruction at the address */
};

bool plt_find_stub(struct image *image, uint64_t address, struct plt_stub *stub);
