/* Ticks land while threads hold, or are taking, the loader's locks. */
#include <execinfo.h>
#include <link.h>
#include <stdexcept>

#include "hazard.h"

template <void step()> static void *repeat(void *)
{
    while (within_cpu_ms(60))
        step();
    return nullptr;
}

static void throw_and_catch()
{
    try {
        throw std::runtime_error("thrown");
    } catch (const std::exception &error) {
        CHECK(strcmp(error.what(), "thrown") == 0);
    }
}

static void trace_back()
{
    void *frames[32];
    CHECK(backtrace(frames, COUNT(frames)) >= 3);
}

static void list_modules()
{
    for (int i = 0; i < 100; i++)
        dl_iterate_phdr([](dl_phdr_info *, size_t, void *) { return 0; }, nullptr);
}

static void load_and_unload()
{
    void *plugin = open_plugin(PLUGINS "busy_plugin.so", 0);
    CHECK(call_plugin(plugin, "plugin_work") > 0);
    CHECK(dlclose(plugin) == 0);
}

int main()
{
    thread_body *bodies[] = {repeat<throw_and_catch>, repeat<trace_back>, repeat<list_modules>,
                             repeat<load_and_unload>};
    run_together(bodies, COUNT(bodies));
    return finish();
}
