/* Each via_ function allocates three blocks through one entry point and frees two through another. It prints
 * its name and the size that it asked for. */
#include <malloc.h>
#include <new>

#include "hazard.h"

extern "C" {
__attribute__((weak)) void *mallocx(size_t size, int flags);
__attribute__((weak)) void *rallocx(void *block, size_t size, int flags);
__attribute__((weak)) void dallocx(void *block, int flags);
__attribute__((weak)) void sdallocx(void *block, size_t size, int flags);
__attribute__((weak)) int mallctl(const char *name, void *old, size_t *old_size, void *value, size_t size);
}

/* Older Clang declares these only on request. */
#ifndef __cpp_sized_deallocation
void operator delete(void *block, size_t size) noexcept;
void operator delete[](void *block, size_t size) noexcept;
void operator delete(void *block, size_t size, std::align_val_t alignment) noexcept;
void operator delete[](void *block, size_t size, std::align_val_t alignment) noexcept;
#endif

constexpr size_t SIZE = 12288;
constexpr std::align_val_t WIDE{256};
using std::nothrow;

NAMED static void *small_block()
{
    return allocate(10);
}

#define VIA(name, alignment, obtain, release)                                                                \
    extern "C" NAMED void via_##name()                                                                       \
    {                                                                                                        \
        for (int i = 0; i < 3; i++) {                                                                        \
            void *block = nullptr;                                                                           \
            obtain;                                                                                          \
            __asm__ volatile("" : "+r"(block) : : "memory");                                                 \
            CHECK(block && (uintptr_t)block % (alignment) == 0 && malloc_usable_size(block) >= SIZE);        \
            if (i > 0)                                                                                       \
                (release);                                                                                   \
        }                                                                                                    \
        printf("via_" #name " %zu\n", SIZE);                                                                 \
    }

#define STANDARD_ENTRY_POINTS(X)                                                                             \
    X(malloc, 16, block = malloc(SIZE), free(block))                                                         \
    X(calloc, 16, block = calloc(SIZE / 4, 4), free(block))                                                  \
    X(realloc, 16, block = realloc(small_block(), SIZE), free(block))                                        \
    X(reallocarray, 16, block = reallocarray(small_block(), SIZE / 4, 4), free(block))                       \
    X(posix_memalign, 256, CHECK(posix_memalign(&block, 256, SIZE) == 0), free(block))                       \
    X(aligned_alloc, 256, block = aligned_alloc(256, SIZE), free(block))                                     \
    X(memalign, 256, block = memalign(256, SIZE), free(block))                                               \
    X(valloc, 4096, block = valloc(SIZE), free(block))                                                       \
    X(new, 16, block = operator new(SIZE), operator delete(block))                                           \
    X(new_sized, 16, block = operator new(SIZE), operator delete(block, SIZE))                               \
    X(new_nothrow, 16, block = operator new(SIZE, nothrow), operator delete(block, nothrow))                 \
    X(new_aligned, 256, block = operator new(SIZE, WIDE), operator delete(block, WIDE))                      \
    X(new_aligned_sized, 256, block = operator new(SIZE, WIDE), operator delete(block, SIZE, WIDE))          \
    X(new_aligned_nothrow, 256,                                                                              \
      block = operator new(SIZE, WIDE, nothrow), operator delete(block, WIDE, nothrow))                      \
    X(array, 16, block = operator new[](SIZE), operator delete[](block))                                     \
    X(array_sized, 16, block = operator new[](SIZE), operator delete[](block, SIZE))                         \
    X(array_nothrow, 16, block = operator new[](SIZE, nothrow), operator delete[](block, nothrow))           \
    X(array_aligned, 256, block = operator new[](SIZE, WIDE), operator delete[](block, WIDE))                \
    X(array_aligned_sized, 256, block = operator new[](SIZE, WIDE), operator delete[](block, SIZE, WIDE))    \
    X(array_aligned_nothrow, 256,                                                                            \
      block = operator new[](SIZE, WIDE, nothrow), operator delete[](block, WIDE, nothrow))

#define JEMALLOC_ENTRY_POINTS(X)                                                                             \
    X(mallocx, 256, block = mallocx(SIZE, 8), dallocx(block, 8))                                             \
    X(mallocx_sized, 16, block = mallocx(SIZE, 0), sdallocx(block, SIZE, 0))                                 \
    X(rallocx, 16, block = rallocx(small_block(), SIZE, 0), free(block))

STANDARD_ENTRY_POINTS(VIA)
JEMALLOC_ENTRY_POINTS(VIA)

#define CALL(name, ...) via_##name();

int main()
{
    STANDARD_ENTRY_POINTS(CALL)
    if (mallctl) {
        JEMALLOC_ENTRY_POINTS(CALL)
    }
    return finish();
}
