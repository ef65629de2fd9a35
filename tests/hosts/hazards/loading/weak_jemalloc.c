/* Uses whichever of jemalloc's functions exist, as folly and BoringSSL do, although no jemalloc is loaded. */
#include "hazard.h"

#define WEAK __attribute__((weak))
WEAK void *mallocx(size_t size, int flags);
WEAK void *rallocx(void *block, size_t size, int flags);
WEAK size_t xallocx(void *block, size_t size, size_t extra, int flags);
WEAK size_t sallocx(const void *block, int flags);
WEAK size_t nallocx(size_t size, int flags);
WEAK void dallocx(void *block, int flags);
WEAK void sdallocx(void *block, size_t size, int flags);

enum { ALIGN_4096 = 12, ZERO = 0x40 };

static void release(void *block, size_t size, bool sized)
{
    if (sized && sdallocx)
        sdallocx(block, size, 0);
    else if (dallocx)
        dallocx(block, 0);
    else
        free(block);
}

NAMED static void use_extended_calls(bool sized)
{
    free(memset(allocate(20000), 1, 20000));
    KEEP_FRAME();
    char *block = mallocx(5000, ALIGN_4096 | ZERO);
    CHECK(block && (uintptr_t)block % 4096 == 0 && block[0] == 0 && block[4999] == 0);
    CHECK(!sallocx || sallocx(block, 0) >= 5000);
    CHECK(!nallocx || nallocx(5000, 0) >= 5000);
    CHECK(!xallocx || xallocx(block, 5000, 0, 0) >= 5000);
    size_t size = rallocx ? 15000 : 5000;
    block[0] = 7;
    if (rallocx)
        block = rallocx(block, size, ALIGN_4096 | ZERO);
    CHECK(block && (uintptr_t)block % 4096 == 0 && block[0] == 7 && block[size - 1] == 0);
    release(block, size, sized);
}

int main(void)
{
    for (int i = 0; i < 200; i++) {
        release(allocate(50000), 50000, i % 2);
        if (mallocx)
            use_extended_calls(i % 2);
    }
    return finish();
}
