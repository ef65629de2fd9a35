#include "profilers/sample.h"

#include "base/run.h"
#include "symbols/modules.h"

THREAD_LOCAL volatile bool sample_is_busy;
_Atomic bool sample_is_paused;

static table_counter *sample_find_with(struct thread *thread, struct table *table,
                                       const struct unwind_site *site, const uint64_t *key, size_t key_words)
{
    size_t depth = unwind_from_site(&thread->stack, site, thread->hook_frames, run.settings.stack_depth);
    modules_tag_frames(thread->hook_frames, depth);
    return table_find(table, thread->hook_frames, depth, key, key_words);
}

/* A thread goes on allocating for a moment after it has given up its record. */
static COLD table_counter *sample_find_without_record(struct table *table, const struct unwind_site *site,
                                                      const uint64_t *key, size_t key_words)
{
    struct thread *borrowed = thread_claim();
    if (!borrowed) {
        table->lost_samples++;
        return table_find(table, &(frame_t){FRAME_LOST}, 1, key, key_words);
    }
    table_counter *counters = sample_find_with(borrowed, table, site, key, key_words);
    thread_release(borrowed);
    return counters;
}

table_counter *sample_find(struct table *table, const struct unwind_site *site, const uint64_t *key,
                           size_t key_words)
{
    sample_is_busy = true;
    table_counter *counters = LIKELY(thread_self) ? sample_find_with(thread_self, table, site, key, key_words)
                                                  : sample_find_without_record(table, site, key, key_words);
    sample_is_busy = false;
    atomic_fetch_add_explicit(&table->raw_samples, 1, memory_order_relaxed);
    return counters;
}
