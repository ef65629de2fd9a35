/* descendant WAY: works, then makes a descendant in that way. The descendant works, prints its pid, and ends
 * when stdin does. */
#include <grp.h>
#include <spawn.h>

#include "hazard.h"

enum { NOBODY = 65534 };
static const char *way;

static bool is(const char *name)
{
    return strcmp(way, name) == 0;
}

NAMED static int work_in_descendant(void)
{
    char byte;
    allocate(EVIDENCE_BYTES);
    spin_ms(40);
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    CHECK(read(STDIN_FILENO, &byte, 1) == 0);
    return 0;
}

static void change_surroundings(void)
{
    if (is("double_fork")) {
        CHECK(setsid() > 0);
        if (fork())
            _exit(0);
    }
    if (is("daemon"))
        CHECK(daemon(0, 1) == 0);
    if (is("clearenv"))
        CHECK(clearenv() == 0);
    if (is("close_all"))
        for (int descriptor = 2; descriptor < 4096; descriptor++)
            close(descriptor);
    if (is("drop_root") && geteuid() == 0)
        CHECK(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
}

static pid_t make_descendant(char **argv)
{
    pid_t child;
    if (is("posix_spawn")) {
        CHECK(posix_spawn(&child, argv[0], NULL, NULL, argv, environ) == 0);
        return child;
    }
    if (is("vfork"))
        child = vfork();
    else
        child = is("exec") ? 0 : fork();
    if (child != 0)
        return child;
    if (strstr(way, "exec") || is("vfork")) {
        execv(argv[0], argv);
        _exit(127);
    }
    change_surroundings();
    exit(work_in_descendant());
}

int main(UNUSED int argc, char **argv)
{
    way = argv[1];
    if (is("started"))
        return work_in_descendant();
    leave_evidence();
    CHECK(chdir("/") == 0);
    return wait_status(make_descendant((char *[]){argv[0], "started", NULL})) != 0;
}
