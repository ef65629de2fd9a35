/* Exports plugin_call_N, whose frame has about N bytes. */
#define JOIN(a, b) a##b
#define NAMED(prefix, size) JOIN(prefix, size)

void NAMED(plugin_call_, PLUGIN_FRAME)(void (*callee)(void));

void NAMED(plugin_call_, PLUGIN_FRAME)(void (*callee)(void))
{
    volatile char frame[PLUGIN_FRAME];
    frame[0] = 0;
    callee();
    frame[0]++;
}
