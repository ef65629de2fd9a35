/* Loads the library named by the argument late, as a tool that scans a directory of libraries would. */
#include "hazard.h"

static void *open_and_close(void *path)
{
    CHECK(dlclose(open_plugin(path, 0)) == 0);
    spin_ms(20);
    return NULL;
}

int main(UNUSED int argc, char **argv)
{
    join_thread(start_thread(open_and_close, argv[1]));
    open_and_close(argv[1]);
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    CHECK(wait_status(child) == 0);
    return finish();
}
