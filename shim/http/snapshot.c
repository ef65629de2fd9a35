#include "http/snapshot.h"

#include <string.h>

#include "base/run.h"
#include "base/text.h"
#include "http/product.h"
#include "http/text_form.h"
#include "profilers/count.h"
#include "profilers/profilers.h"

static const struct snapshot snapshot_built_ins[] = {
    {"allocs", "The heap profile, opening on all that was allocated", KIND_HEAP, SNAPSHOT_ALLOCS},
    {"block", "Where threads waited for locks, conditions and each other", KIND_BLOCK, SNAPSHOT_PLAIN},
    {"goroutine", "The threads profile, under the name that scrapers ask for", KIND_THREADS,
     SNAPSHOT_GOROUTINE},
    {"heap", "Where the live memory was allocated", KIND_HEAP, SNAPSHOT_PLAIN},
    {"mmap", "Anonymous mappings that the program made itself", KIND_MMAP, SNAPSHOT_PLAIN},
    {"mutex", "Who held the locks that others waited for", KIND_MUTEX, SNAPSHOT_PLAIN},
    {"peak", "The live heap at its highest", KIND_PEAK, SNAPSHOT_PLAIN},
    {"threadcreate", "Where threads were started", KIND_THREADCREATE, SNAPSHOT_PLAIN},
    {"threads", "Every thread's stack now", KIND_THREADS, SNAPSHOT_PLAIN},
};

static bool snapshot_at(size_t index, struct snapshot *snapshot)
{
    size_t built_ins = COUNT_OF(snapshot_built_ins);
    if (index >= built_ins + count_profiles())
        return false;
    *snapshot = index < built_ins
                    ? snapshot_built_ins[index]
                    : (struct snapshot){count_name(index - built_ins), "Objects that the program counts",
                                        KIND_COUNT, SNAPSHOT_PLAIN};
    return true;
}

bool snapshot_next(struct snapshot *snapshot)
{
    struct snapshot next = {0}, other;
    for (size_t i = 0; snapshot_at(i, &other); i++) {
        if ((!snapshot->name || strcmp(other.name, snapshot->name) > 0) &&
            (!next.name || strcmp(other.name, next.name) < 0))
            next = other;
    }
    if (next.name)
        *snapshot = next;
    return next.name != NULL;
}

bool snapshot_find(const char *name, struct snapshot *snapshot)
{
    for (size_t i = 0; snapshot_at(i, snapshot); i++) {
        if (!strcmp(snapshot->name, name))
            return true;
    }
    return false;
}

bool snapshot_is_on(const struct snapshot *snapshot)
{
    return snapshot->kind == KIND_COUNT || run_has_kind(snapshot->kind) ||
           (snapshot->kind == KIND_THREADS && run.settings.http != SETTINGS_HTTP_OFF);
}

static void snapshot_empty(enum kind kind, struct report *report)
{
    char comment[128];
    text_format(comment, sizeof comment, "%s profiling is off: add %s to PROFSHIM_PROFILES to turn it on",
                kind_name(kind), kind_name(kind));
    report->rows.size = 0;
    report->raw_samples = report->lost_samples = 0;
    report_add_comment(report, comment);
}

void snapshot_report(const struct snapshot *snapshot, struct pool *pool, struct report *report)
{
    static const struct pprof_value_type goroutine_type = {"goroutine", "count"};
    size_t number;
    if (snapshot->kind == KIND_COUNT && count_find(snapshot->name, &number))
        count_report(number, pool, report);
    else
        profilers_report(snapshot->kind, pool, report);
    if (!snapshot_is_on(snapshot))
        snapshot_empty(snapshot->kind, report);
    if (snapshot->guise == SNAPSHOT_ALLOCS)
        report->header.default_sample_type = "alloc_space";
    if (snapshot->guise == SNAPSHOT_GOROUTINE) {
        report->header.sample_types = &goroutine_type;
        report->header.sample_type_count = 1;
        report->header.period_type = goroutine_type;
    }
}

struct snapshot_order {
    const struct snapshot *snapshot;
    int64_t debug;
};

static bool snapshot_make(struct product *product, void *context)
{
    const struct snapshot_order *order = context;
    struct report report;
    snapshot_report(order->snapshot, product->pool, &report);
    if (!order->debug)
        return render_pprof(&product->render, &report, &product->content);
    if (order->debug >= 2 && order->snapshot->kind == KIND_THREADS)
        return text_form_write_threads(product, &report);
    return text_form_write(product, &report, order->snapshot->name);
}

const char *snapshot_write(const struct snapshot *snapshot, int64_t debug, const char *trigger,
                           struct bytes *out)
{
    return product_make(snapshot_make, &(struct snapshot_order){snapshot, debug}, trigger, out);
}
