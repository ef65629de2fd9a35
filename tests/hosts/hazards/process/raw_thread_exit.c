/* Each thread, the last included, ends by the system call itself, so no destructor runs. */
#include "hazard.h"

static void *leave(void *unused)
{
    syscall(SYS_exit, 0);
    return unused;
}

int main(void)
{
    join_thread(start_thread(leave, NULL));
    finish();
    fflush(stdout);
    leave(NULL);
}
