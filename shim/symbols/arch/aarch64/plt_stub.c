#include "symbols/plt_stub.h"

/* A stub is [bti c] [stp x16, x30, [sp, #-16]!] adrp x16; ldr x17, [x16, #n]; add x16; [autia1716] br x17.
 * Only the first, which leads to the loader, has the stp. */
#define PLT_BTI 0xd503245fU
#define PLT_PUSH 0xa9bf7bf0U
#define PLT_AUTHENTICATE 0xd503219fU
#define PLT_BRANCH 0xd61f0220U
#define PLT_IS_ADRP(word) (((word)&0x9f00001fU) == 0x90000010U)
#define PLT_IS_LOAD(word) (((word)&0xffc003ffU) == 0xf9400211U)

enum { PLT_WORD = 4, PLT_MAX_BEFORE = 2, PLT_MAX_AFTER = 4 };

static uint64_t plt_slot(uint64_t adrp_address, uint32_t adrp, uint32_t load)
{
    uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    uint64_t distance = (uint64_t)((int64_t)(pages << 43) >> 31);
    return (adrp_address & ~0xfffULL) + distance + (uint64_t)(load >> 10 & 0xfff) * 8;
}

/* `code` points at the adrp, which is at `adrp_address`. */
static bool plt_decode(const uint32_t *code, uint64_t adrp_address, uint64_t address, struct plt_stub *stub)
{
    int branch = code[3] == PLT_AUTHENTICATE ? 4 : 3, first = code[-1] == PLT_PUSH ? -1 : 0;
    if (!PLT_IS_ADRP(code[0]) || !PLT_IS_LOAD(code[1]) || code[branch] != PLT_BRANCH)
        return false;
    stub->slot = first ? 0 : plt_slot(adrp_address, code[0], code[1]);
    stub->pushed = first && address >= adrp_address ? 16 : 0;
    first -= code[first - 1] == PLT_BTI;
    stub->start = adrp_address - (uint64_t)-first * PLT_WORD;
    return stub->start <= address && address < adrp_address + (uint64_t)(branch + 1) * PLT_WORD;
}

bool plt_find_stub(struct image *image, uint64_t address, struct plt_stub *stub)
{
    enum { REACH = PLT_MAX_BEFORE + PLT_MAX_AFTER };
    uint32_t code[2 * REACH + 1] = {0};
    uint64_t base = address - address % PLT_WORD - (uint64_t)REACH * PLT_WORD;
    struct cursor cursor = {.failed = true};
    for (size_t i = 0; i < COUNT_OF(code); i++) {
        if (cursor.failed)
            image_cursor(image, base + i * PLT_WORD, &cursor);
        code[i] = (uint32_t)cursor_unsigned(&cursor, PLT_WORD);
    }
    for (size_t i = PLT_MAX_BEFORE; i + PLT_MAX_AFTER < COUNT_OF(code); i++) {
        if (plt_decode(code + i, base + i * PLT_WORD, address, stub))
            return true;
    }
    return false;
}
