#include "symbols/plt_stub.h"

#include <string.h>

enum {
    PLT_ENTRY_SIZE = 16,
    PLT_SHORT_ENTRY_SIZE = 8, /* in .plt.got */
    PLT_INDIRECT_SIZE = 6,    /* jmp or push through rip */
    PLT_IMMEDIATE_SIZE = 5,   /* push of a number, or a direct jump */
    PLT_BND = 0xf2,
    PLT_PUSH = 0x68,
    PLT_JUMP = 0xe9,
};

static const uint8_t plt_endbr[] = {0xf3, 0x0f, 0x1e, 0xfa};
static const uint8_t plt_jump_indirect[] = {0xff, 0x25};
static const uint8_t plt_push_indirect[] = {0xff, 0x35};

#define PLT_STARTS_WITH(code, pattern) (memcmp(code, pattern, sizeof(pattern)) == 0)

/* An entry is [endbr64] [[bnd] jmp *slot] [push index; [bnd] jmp first], or the first: push *GOT; jmp *GOT.
 */
static bool plt_decode(const uint8_t *code, uint64_t offset, struct plt_stub *stub)
{
    size_t at = PLT_STARTS_WITH(code, plt_endbr) ? sizeof plt_endbr : 0;
    if (PLT_STARTS_WITH(code + at, plt_push_indirect)) {
        at += PLT_INDIRECT_SIZE;
        stub->pushed = offset < at ? 8 : 16;
        return PLT_STARTS_WITH(code + at + (code[at] == PLT_BND), plt_jump_indirect);
    }
    at += code[at] == PLT_BND;
    if (PLT_STARTS_WITH(code + at, plt_jump_indirect)) {
        int32_t displacement;
        memcpy(&displacement, code + at + sizeof plt_jump_indirect, sizeof displacement);
        at += PLT_INDIRECT_SIZE;
        stub->slot = stub->start + at + (uint64_t)displacement;
        if (offset < at)
            return true;
    }
    if (code[at] != PLT_PUSH)
        return false;
    at += PLT_IMMEDIATE_SIZE;
    stub->pushed = offset < at ? 0 : 8;
    return code[at + (code[at] == PLT_BND)] == PLT_JUMP;
}

bool plt_find_stub(struct image *image, uint64_t address, struct plt_stub *stub)
{
    for (uint64_t size = PLT_ENTRY_SIZE; size >= PLT_SHORT_ENTRY_SIZE; size /= 2) {
        uint8_t code[2 * PLT_ENTRY_SIZE] = {0};
        struct cursor cursor;
        *stub = (struct plt_stub){.start = address - address % size};
        image_cursor(image, stub->start, &cursor);
        if (cursor_read(&cursor, code, size) && plt_decode(code, address % size, stub))
            return true;
    }
    return false;
}
