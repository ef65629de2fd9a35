/* A plugin with thread-local data. */
#include "hazard.h"

static __thread int calls[100];

int plugin_work(void)
{
    churn();
    for (int i = 0; i < 2000; i++)
        KEEP_FRAME();
    return ++calls[0];
}

void *plugin_resize(void *block, size_t size)
{
    block = realloc(block, size);
    KEEP_FRAME();
    return block;
}

void plugin_free(void *block)
{
    free(block);
}
