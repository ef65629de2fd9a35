/* Changes user as setpriv does, keeping capabilities on its own thread only: glibc aborts if threads then
 * disagree on a set*id call. Afterwards no thread has a privilege that this one gave up. */
#include <glob.h>
#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>

#include "hazard.h"

enum { NOBODY = 65534 };

static void set_capabilities(uint32_t wanted)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct data[2] = {{wanted, wanted, 0}};
    CHECK(syscall(SYS_capset, &header, data) == 0);
}

/* False if the thread has just ended. */
static bool read_privileges(const char *path, char *privileges, size_t size)
{
    FILE *status = fopen(path, "r");
    size_t used = 0;
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (!strncmp(line, "Cap", 3) || !strncmp(line, "Uid", 3) || !strncmp(line, "Gid", 3) ||
            !strncmp(line, "NoNewPrivs", 10))
            used += (size_t)snprintf(privileges + used, size - used, "%s", line);
    if (status)
        fclose(status);
    return used > 0;
}

static void check_threads_agree(void)
{
    char own[1024], other[1024];
    glob_t threads;
    CHECK(read_privileges("/proc/thread-self/status", own, sizeof own));
    CHECK(glob("/proc/self/task/*/status", 0, NULL, &threads) == 0);
    for (size_t i = 0; i < threads.gl_pathc; i++)
        CHECK(!read_privileges(threads.gl_pathv[i], other, sizeof other) || strcmp(own, other) == 0);
    globfree(&threads);
}

int main(void)
{
    skip_unless(geteuid() == 0 && prctl(PR_CAPBSET_DROP, CAP_SYS_BOOT) == 0, "root");
    check_threads_agree();
    CHECK(prctl(PR_SET_KEEPCAPS, 1) == 0 && setresuid(NOBODY, NOBODY, NOBODY) == 0);
    set_capabilities(1 << CAP_SETGID);
    check_threads_agree();
    CHECK(setresgid(NOBODY, NOBODY, NOBODY) == 0 && setgroups(0, NULL) == 0);
    CHECK(initgroups("nobody", NOBODY) == 0);
    set_capabilities(0);
    check_threads_agree();
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    check_threads_agree();
    CHECK(setuid(0) == -1 && errno == EPERM);
    return finish();
}
