/* Briefly does each thing for which the shim needs memory. */
#include "hazard.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *work(void *unused)
{
    void *blocks[300];
    for (int i = 0; i < COUNT(blocks); i++)
        blocks[i] = allocate(100);
    pthread_mutex_lock(&lock);
    CHECK(usleep(500) == 0);
    pthread_mutex_unlock(&lock);
    spin_ms(2);
    for (int i = 0; i < COUNT(blocks); i++)
        free(realloc(blocks[i], 200));
    return unused;
}

int main(void)
{
    void *plugin = open_plugin(PLUGINS "busy_plugin.so", 0);
    CHECK(call_plugin(plugin, "plugin_work") == 1 && dlclose(plugin) == 0);
    pthread_t other = start_thread(work, NULL);
    work(NULL);
    join_thread(other);
    pid_t child = fork();
    if (child == 0) {
        churn();
        raise(SIGTERM);
    }
    CHECK(wait_status(child) == SIGTERM);
    ask_for_snapshot();
    puts("done");
    return 0;
}
