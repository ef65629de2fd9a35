/* Prints the dispositions and the mask that it sees, and that its successors inherit through each way of
 * starting a program, with the shim and without. */
#include <spawn.h>

#include "hazard.h"

static const int watched[] = {SIGHUP, SIGINT, SIGTERM, SIGUSR2, SIGPROF, SIGPIPE, SIGXFSZ};

static void describe(const char *who)
{
    printf("%s:", who);
    for (int i = 0; i < COUNT(watched); i++) {
        struct sigaction action;
        CHECK(sigaction(watched[i], NULL, &action) == 0);
        const char *handler = action.sa_handler == SIG_IGN ? "ignored" : "caught";
        printf(" %s%s/%x", action.sa_handler == SIG_DFL ? "default" : handler,
               is_blocked(watched[i]) ? "+blocked" : "",
               action.sa_flags & (SA_SIGINFO | SA_ONSTACK | SA_RESTART));
    }
    putchar('\n');
    fflush(stdout);
}

static pid_t start_by_fork(bool sharing, char **argv, char **environment)
{
    pid_t child = sharing ? vfork() : fork();
    if (child == 0) {
        execve(argv[0], argv, environment);
        _exit(127);
    }
    return child;
}

static void start_successors(char *self, char **environment)
{
    pid_t child;
    CHECK(wait_status(start_by_fork(false, (char *[]){self, "fork", NULL}, environment)) == 0);
    CHECK(wait_status(start_by_fork(true, (char *[]){self, "vfork", NULL}, environment)) == 0);
    CHECK(posix_spawn(&child, self, NULL, NULL, (char *[]){self, "spawn", NULL}, environment) == 0);
    CHECK(wait_status(child) == 0);
}

static void start_through_shell(const char *self)
{
    char line[256];
    setenv("SELF", self, 1);
    CHECK(system("exec \"$SELF\" system") == 0);
    FILE *pipe = popen("exec \"$SELF\" popen", "r");
    CHECK(pipe && fgets(line, sizeof line, pipe) && pclose(pipe) == 0);
    fputs(line, stdout);
}

static void do_nothing(UNUSED int number)
{
}

int main(int argc, char **argv)
{
    describe(argc > 1 ? argv[1] : "first");
    if (argc > 1)
        return 0;
    sighandler_t handlers[] = {SIG_DFL, SIG_IGN, do_nothing};
    for (int round = 0; round < COUNT(handlers); round++) {
        for (int i = 0; i < COUNT(watched); i++) {
            set_handler(watched[i], handlers[round], round == 2 ? SA_RESTART : 0);
            change_mask(round == 1 ? SIG_BLOCK : SIG_UNBLOCK, watched[i]);
        }
        start_successors(argv[0], environ);
        start_successors(argv[0], (char *[]){NULL});
        start_through_shell(argv[0]);
        describe("afterwards");
    }
    return finish();
}
