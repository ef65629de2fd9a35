#include "tests/unit/unwind/trace.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/pages.h"
#include "base/scratch.h"
#include "symbols/modules.h"
#include "symbols/symbolizer.h"

__thread struct unwind_stack trace_stack;
__thread struct trace trace_last;

void trace_start(void)
{
    modules_start();
    unwind_start();
    unwind_note_main_stack(&trace_stack);
}

TRACE_FUNCTION void trace_take(void)
{
    struct unwind_site site = UNWIND_CALLER();
    trace_last.count = unwind_from_site(&trace_stack, &site, trace_last.frames, TRACE_DEPTH);
    modules_tag_frames(trace_last.frames, trace_last.count);
}

void trace_take_signal(struct trace *trace, const void *context)
{
    trace->count = unwind_from_signal(&trace_stack, context, trace->frames, TRACE_DEPTH);
}

bool trace_equal(const struct trace *a, const struct trace *b)
{
    return a->count == b->count && memcmp(a->frames, b->frames, a->count * sizeof a->frames[0]) == 0;
}

bool trace_is_whole(const struct trace *trace)
{
    return trace->frames[trace->count - 1] >= FRAME_MADE_UP_END;
}

const char *trace_names(const struct trace *trace)
{
    static __thread char text[16384];
    struct scratch scratch;
    struct symbol symbols[TRACE_DEPTH + 1];
    scratch_init(&scratch);
    struct symbolizer *symbolizer = symbolizer_new(&scratch.pool);
    if (!symbolizer || !symbolizer_resolve(symbolizer, trace->frames, trace->count, symbols))
        abort();
    text[0] = '\0';
    for (size_t i = 0, length = 0; i < trace->count && length < sizeof text; i++)
        length += (size_t)snprintf(text + length, sizeof text - length, "%s ", symbols[i].name);
    scratch_release(&scratch);
    return text;
}

bool trace_starts_with(const char *names)
{
    const char *found = trace_names(&trace_last);
    bool matches = strncmp(found, names, strlen(names)) == 0;
    if (!matches)
        fprintf(stderr, "expected: %s\nfound:    %s\n", names, found);
    return matches;
}

void trace_run_fibre(void *stack, size_t size, void (*function)(void))
{
    ucontext_t fibre, home;
    getcontext(&fibre);
    fibre.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    fibre.uc_link = &home;
    makecontext(&fibre, function, 0);
    swapcontext(&home, &fibre);
}

char *trace_guarded_pages(size_t size)
{
    char *pages = mmap(NULL, size + 2 * pages_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + pages_size(), size, PROT_READ | PROT_WRITE) != 0)
        abort();
    return pages + pages_size();
}

void trace_unload(void *library)
{
    modules_before_unload(false);
    dlclose(library);
    modules_after_unload();
    unwind_forget_code();
}
