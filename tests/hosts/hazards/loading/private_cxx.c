/* A C host loads C++ privately, so the global scope has no `operator new` and no unwinder but ours. */
#include "hazard.h"

int main(void)
{
    const char *features[] = {"plugin_throws", "plugin_runs_out", "plugin_cancels", "plugin_keeps_block"};
    for (int round = 0; round < 2; round++) {
        void *plugin = open_plugin(PLUGINS "cxx_plugin.so", RTLD_LOCAL);
        for (int i = 0; i < COUNT(features); i++)
            printf("%s: %d\n", features[i], call_plugin(plugin, features[i]));
        CHECK(dlclose(plugin) == 0);
    }
    return finish();
}
