/* Loads a bare name that only its own RUNPATH can find. */
#include "hazard.h"

int plugin_loads_another(void)
{
    return call_plugin(open_plugin("private_plugin.so", 0), "plugin_work");
}
