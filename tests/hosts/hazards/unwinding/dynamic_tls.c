/* Fifty libraries with thread-local data arrive while threads allocate, so their TLS vectors keep growing. */
#include <stdatomic.h>
#include <sys/sendfile.h>

#include "hazard.h"

static void *_Atomic newest;
static atomic_bool stop;

static void *use_newest(void *unused)
{
    churn();
    CHECK(call_plugin(newest, "plugin_work") > 0);
    return unused;
}

static void *keep_using_newest(void *unused)
{
    while (!stop && within_cpu_ms(60))
        use_newest(NULL);
    return unused;
}

/* The descriptor stays open, so that each copy has a name of its own. */
static void *load_another_copy(void)
{
    int original = open(PLUGINS "busy_plugin.so", O_RDONLY), copy = memfd_create("plugin", 0);
    CHECK(sendfile(copy, original, NULL, 1 << 24) > 0 && close(original) == 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    return open_plugin(path, 0);
}

int main(void)
{
    newest = load_another_copy();
    pthread_t first = start_thread(keep_using_newest, NULL), second = start_thread(keep_using_newest, NULL);
    for (int i = 0; i < 50; i++) {
        newest = load_another_copy();
        join_thread(start_thread(use_newest, NULL));
    }
    stop = true;
    join_thread(first);
    join_thread(second);
    return finish();
}
