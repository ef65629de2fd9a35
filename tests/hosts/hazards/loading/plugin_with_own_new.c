/* A C host loads a C++ plugin that replaces operator new, for itself and for its libstdc++. */
#include "hazard.h"

int main(void)
{
    int calls = call_plugin(open_plugin(PLUGINS "own_new_plugin.so", RTLD_LOCAL), "count_allocations");
    CHECK(calls > 0);
    printf("%d\n", calls);
    return finish();
}
