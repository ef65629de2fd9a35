/* The kernel refuses these calls to a process with a second thread. */
#include <glob.h>
#include <sched.h>
#include <sys/stat.h>

#include "hazard.h"

static void enter_namespaces(bool by_number)
{
    skip_unless((by_number ? syscall(SYS_unshare, CLONE_NEWUSER) : unshare(CLONE_NEWUSER)) == 0 ||
                    errno == EINVAL,
                "user namespaces");
    CHECK(getuid() == 65534);
    CHECK(unshare(CLONE_NEWNS) == 0);
    int mounts = open("/proc/self/ns/mnt", O_RDONLY);
    CHECK((by_number ? syscall(SYS_setns, mounts, CLONE_NEWNS) : setns(mounts, CLONE_NEWNS)) == 0);
}

static void *do_nothing(void *unused)
{
    return unused;
}

/* A namespace that one thread makes for itself is not kept alive by any other. */
static void *keep_namespace_private(void *unused)
{
    struct stat own, other;
    glob_t threads;
    int members = 0;
    CHECK(unshare(CLONE_NEWUTS) == 0 && stat("/proc/thread-self/ns/uts", &own) == 0);
    CHECK(glob("/proc/self/task/*/ns/uts", 0, NULL, &threads) == 0);
    for (size_t i = 0; i < threads.gl_pathc; i++)
        members += stat(threads.gl_pathv[i], &other) == 0 && other.st_ino == own.st_ino;
    CHECK(members == 1);
    return unused;
}

int main(void)
{
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        if (child == 0) {
            enter_namespaces(i % 2);
            _exit(0);
        }
        int status = wait_status(child);
        if (status)
            return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
    }
    /* The host's own thread is gone soon after the join, and any other must be too. */
    join_thread(start_thread(do_nothing, NULL));
    for (int tries = 0; unshare(CLONE_VM) != 0; tries++)
        CHECK(tries < 5000 && usleep(1000) == 0);
    for (int i = 0; i < 300; i++)
        CHECK(unshare(CLONE_VM) == 0);
    enter_namespaces(false);
    join_thread(start_thread(keep_namespace_private, NULL));
    return finish();
}
