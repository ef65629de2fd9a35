/* Opens a data file where stderr was, then makes a dump fail, in itself and in a child. */
#include <sys/stat.h>

#include "hazard.h"

static void fail_a_dump(void)
{
    set_soft_limit(RLIMIT_NOFILE, 0);
    ask_for_snapshot();
    usleep(150000);
    set_soft_limit(RLIMIT_NOFILE, 1024);
}

int main(void)
{
    close(STDERR_FILENO);
    CHECK(open("data", O_WRONLY | O_CREAT, 0600) == STDERR_FILENO && write(STDERR_FILENO, "mine", 4) == 4);
    pid_t child = fork();
    fail_a_dump();
    if (child == 0)
        exit(0);
    struct stat data;
    CHECK(wait_status(child) == 0 && stat("data", &data) == 0 && data.st_size == 4);
    return finish();
}
