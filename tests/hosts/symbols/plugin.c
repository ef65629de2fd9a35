/* Leaks from a local function, whose name only the file knows. */
#include <stdlib.h>

static void *volatile kept;

static __attribute__((noinline)) void PLUGIN_LEAK(void)
{
    kept = malloc(1000);
}

void plugin_run(void)
{
    PLUGIN_LEAK();
}
