/* ends_by WAY [threads]: works, then ends in that way, alone or with busy threads. */
#include <err.h>

#include "hazard.h"

static const char *way;
static void *freed_at_exit;

static bool is(const char *name)
{
    return strcmp(way, name) == 0;
}

NAMED static void allocate_until_exit(void)
{
    freed_at_exit = allocate(EVIDENCE_BYTES);
}

__attribute__((destructor)) static void free_at_exit(void)
{
    free(freed_at_exit);
}

static void *keep_allocating(void *unused)
{
    while (within_cpu_ms(60000))
        churn();
    return unused;
}

static void *exit_from_thread(UNUSED void *unused)
{
    if (is("thread"))
        exit(7);
    _exit(7);
}

static void exit_from_handler(UNUSED int number)
{
    _exit(7);
}

static void raise_again(int number)
{
    if (is("reraise"))
        signal(number, SIG_DFL);
    raise(number);
}

static void end_by_exit(void)
{
    if (is("exit"))
        exit(7);
    if (is("_exit"))
        _exit(7);
    if (is("_Exit"))
        _Exit(7);
    if (is("quick_exit"))
        quick_exit(7);
    if (is("errx"))
        errx(7, "the end");
    if (is("thread"))
        join_thread(start_thread(exit_from_thread, NULL));
    if (is("race")) {
        thread_body *bodies[] = {exit_from_thread, exit_from_thread, exit_from_thread};
        run_together(bodies, COUNT(bodies));
    }
    if (is("handler")) {
        set_handler(SIGALRM, exit_from_handler, 0);
        ualarm(2000, 0);
        keep_allocating(NULL);
    }
}

static void end_by_exec(void)
{
    char *argv[] = {"sh", "-c", "exit $STATUS", NULL}, *environment[] = {"STATUS=8", NULL};
    setenv("STATUS", "7", 1);
    if (is("execl"))
        execl("/bin/sh", argv[0], argv[1], argv[2], NULL);
    if (is("execlp"))
        execlp("sh", argv[0], argv[1], argv[2], NULL);
    if (is("execle"))
        execle("/bin/sh", argv[0], argv[1], argv[2], NULL, environment);
    if (is("execv"))
        execv("/bin/sh", argv);
    if (is("execvp"))
        execvp("sh", argv);
    if (is("execve"))
        execve("/bin/sh", argv, environment);
    if (is("execvpe"))
        execvpe("sh", argv, environment);
    if (is("fexecve"))
        fexecve(open("/bin/sh", O_RDONLY), argv, environment);
#if __GLIBC_PREREQ(2, 34)
    if (is("execveat"))
        execveat(open("/bin", O_PATH), "sh", argv, environment, 0);
#else
    skip_unless(!is("execveat"), "glibc 2.34 for execveat");
#endif
}

static void end_by_signal(void)
{
    if (is("abort"))
        abort();
    if (is("reraise") || is("resethand")) {
        set_handler(SIGTERM, raise_again, is("resethand") ? SA_RESETHAND : 0);
        raise(SIGTERM);
    }
    if (is("raise"))
        raise(SIGINT);
    if (is("kill"))
        kill(getpid(), SIGTERM);
}

/* The test sends the signal. */
static void wait_for_the_end(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!is("idle") && !is("busy") && !is("deadlocked"))
        return;
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
    if (is("busy"))
        keep_allocating(NULL);
    if (is("idle"))
        pause();
    else if (pthread_mutex_lock(&lock) == 0)
        pthread_mutex_lock(&lock);
}

/* The last of these passes every check but the kernel's own. */
static void fail_to_exec(void)
{
    CHECK(execl("/no/such/program", "none", NULL) == -1 && errno == ENOENT);
    CHECK(execl("/", "directory", NULL) == -1 && errno == EACCES);
    CHECK(execlp("no-such-program", "none", NULL) == -1 && errno == ENOENT);
    if (!is("bad_format"))
        return;
    CHECK(close(open("empty", O_WRONLY | O_CREAT, 0700)) == 0);
    CHECK(execl("./empty", "empty", NULL) == -1 && errno == ENOEXEC);
}

int main(int argc, char **argv)
{
    way = argv[1];
    set_soft_limit(RLIMIT_CORE, 0);
    allocate_until_exit();
    fail_to_exec();
    leave_evidence();
    if (argc > 2)
        start_thread(keep_allocating, NULL);
    end_by_exit();
    end_by_exec();
    end_by_signal();
    wait_for_the_end();
    CHECK(is("return") || is("bad_format"));
    return 7;
}
