/* dlopen and dlsym depend on who calls them. */
#include "hazard.h"

int main(void)
{
    CHECK(!dlopen("private_plugin.so", RTLD_NOW));
    CHECK(call_plugin(open_plugin(PLUGINS "runpath_plugin.so", 0), "plugin_loads_another") == 1);
    void *(*next_malloc)(size_t) = (void *(*)(size_t))dlsym(RTLD_NEXT, "malloc");
    CHECK(next_malloc);
    free(next_malloc(100));
    return finish();
}
