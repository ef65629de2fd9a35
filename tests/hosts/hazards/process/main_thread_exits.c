/* The process ends with its last thread, which is not the first. A child that a thread forks does the same.
 */
#include "hazard.h"

static pthread_t main_thread;

static void say_goodbye(void)
{
    CHECK(write(STDOUT_FILENO, "exit handlers ran\n", 18) == 18);
}

static void *outlive_main(void *unused)
{
    join_thread(main_thread);
    pid_t child = fork();
    if (child == 0)
        return unused;
    CHECK(wait_status(child) == 0);
    ask_for_snapshot();
    finish();
    return unused;
}

int main(void)
{
    atexit(say_goodbye);
    main_thread = pthread_self();
    start_thread(outlive_main, NULL);
    pthread_exit(NULL);
}
