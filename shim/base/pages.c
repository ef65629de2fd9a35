#include "base/pages.h"

#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/sys.h"

static _Atomic size_t pages_mapped;

void *pages_map(size_t size)
{
    long result = sys_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (sys_failed(result))
        return NULL;
    atomic_fetch_add_explicit(&pages_mapped, size, memory_order_relaxed);
    return (void *)result;
}

void pages_unmap(void *pages, size_t size)
{
    sys_call(SYS_munmap, pages, size);
    atomic_fetch_sub_explicit(&pages_mapped, size, memory_order_relaxed);
}

size_t pages_size(void)
{
    return getauxval(AT_PAGESZ);
}

size_t pages_mapped_bytes(void)
{
    return atomic_load_explicit(&pages_mapped, memory_order_relaxed);
}
