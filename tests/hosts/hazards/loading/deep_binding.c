/* An RTLD_DEEPBIND plugin calls libc's allocator directly, on blocks that it trades with the host. */
#include "hazard.h"

NAMED static void *allocate_for_plugin(void)
{
    return memcpy(allocate(50000), "host", 5);
}

int main(void)
{
    void *plugin = open_plugin(PLUGINS "busy_plugin.so", RTLD_DEEPBIND);
    void *(*resize)(void *, size_t) = (void *(*)(void *, size_t))dlsym(plugin, "plugin_resize");
    void (*release)(void *) = (void (*)(void *))dlsym(plugin, "plugin_free");
    for (int i = 0; i < 2000; i++) {
        release(allocate_for_plugin());
        char *block = resize(allocate_for_plugin(), 90000);
        CHECK(block && strcmp(block, "host") == 0);
        free(block);
        free(realloc(resize(NULL, 100), 50000));
    }
    return finish();
}
