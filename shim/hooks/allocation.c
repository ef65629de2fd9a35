#include "hooks/allocation.h"

#include "process/startup.h"
#include "process/threads.h"

/* The block that the calling thread's slow path returned last. */
static THREAD_LOCAL const void *allocation_last_block;
static THREAD_LOCAL size_t allocation_last_size;

bool allocation_begin(size_t size)
{
    if (UNLIKELY(!startup_prepare())) {
        heap_void_countdown();
        return false;
    }
    threads_ensure_self();
    return heap_restart_countdown(size);
}

void *allocation_end(bool is_sampled, void *block, size_t size, const struct unwind_site *site)
{
    allocation_last_block = block;
    allocation_last_size = size;
    if (is_sampled && block)
        heap_record(block, size, site);
    return block;
}

bool allocation_begin_probe(size_t size)
{
    heap_void_countdown();
    bool is_sampled = allocation_begin(size);
    heap_void_countdown();
    allocation_last_block = NULL;
    return is_sampled;
}

bool allocation_was_nested(const void *block)
{
    /* The outer function may have put a header in front. */
    return allocation_last_block &&
           (uintptr_t)block - (uintptr_t)allocation_last_block <= allocation_last_size;
}
