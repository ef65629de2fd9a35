/* Tells its parent that it is ready by closing a pipe, which no copy of the descriptor may hold open. A
 * record lock lasts too, although closing any descriptor of a file would drop it. */
#include "hazard.h"

static bool is_locked_by_parent(int file)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static void *do_nothing(void *unused)
{
    return unused;
}

int main(void)
{
    int ready[2], file = open("lock", O_RDWR | O_CREAT, 0600);
    char byte;
    CHECK(pipe(ready) == 0 && fcntl(file, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
    join_thread(start_thread(do_nothing, NULL));
    ask_for_snapshot();
    pid_t child = fork();
    if (child == 0) {
        CHECK(is_locked_by_parent(file));
        dup2(ready[1], STDERR_FILENO);
        join_thread(start_thread(do_nothing, NULL));
        close(ready[1]);
        close(STDERR_FILENO);
        pause();
    }
    CHECK(close(ready[1]) == 0 && read(ready[0], &byte, 1) == 0);
    CHECK(kill(child, SIGTERM) == 0 && wait_status(child) == SIGTERM);
    CHECK(waitpid(-1, NULL, __WALL | WNOHANG) == -1 && errno == ECHILD);
    return finish();
}
