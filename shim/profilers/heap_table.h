/* The layout of a table of allocations, and its reports. */
#pragma once

#include "profilers/report.h"
#include "store/table.h"

/* Counts are in the units of profilers/estimate.h. */
enum heap_table_counter {
    HEAP_TABLE_ALLOCATED_COUNT,
    HEAP_TABLE_ALLOCATED_BYTES,
    HEAP_TABLE_LIVE_COUNT,
    HEAP_TABLE_LIVE_BYTES,
    /* The live values as they were at peak number HEAP_TABLE_PEAK_NUMBER. A record that has an older number
     * has not changed since the latest peak, so no peak needs to copy the table. */
    HEAP_TABLE_PEAK_COUNT,
    HEAP_TABLE_PEAK_BYTES,
    HEAP_TABLE_PEAK_NUMBER,
    HEAP_TABLE_COUNTERS
};

enum { HEAP_TABLE_KEY_WORDS = 2 };

/* The key for an allocation made now: its size class, and the run's generation. Safe anywhere. */
void heap_table_key(size_t size, uint64_t key[HEAP_TABLE_KEY_WORDS]);

/* In a forked child. The records stay, since their blocks do; their generation marks them as inherited. */
void heap_table_after_fork(struct table *table);

/* `rate` is the mean bytes between samples. */
void heap_table_report(struct table *table, uint64_t rate, struct report *report);
void heap_table_report_peak(struct table *table, uint64_t rate, int64_t peak_number, struct report *report);
