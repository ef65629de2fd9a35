/* Commands that publish variables and data sources, write bundles, and make the host hard to ask. */
#include <fcntl.h>
#include <malloc.h>
#include <semaphore.h>
#include <sys/prctl.h>

#include "profshim.h"
#include "service.h"

static sem_t entered, released;
static _Atomic long slow_calls_running;

static int write_text(int fd, void *text)
{
    return dprintf(fd, "%s", (const char *)text) < 0;
}

static int write_calls(int fd, void *unused)
{
    static _Atomic long calls;
    (void)unused;
    return dprintf(fd, "%ld\n", ++calls) < 0;
}

/* Through a descriptor of the host's. */
static int write_own_start(int fd, void *program)
{
    char start[4];
    return pread((int)(long)program, start, sizeof start, 0) != sizeof start ||
           write(fd, start, sizeof start) < 0;
}

static int write_and_fail(int fd, void *unused)
{
    (void)unused;
    return write_text(fd, "half") + 1;
}

static int write_once(int fd, void *unused)
{
    return profshim_publish_variable("once", NULL, unused) || write_text(fd, "true");
}

static long publish(long unused)
{
    CHECK(!profshim_publish_variable("calls", write_calls, NULL));
    CHECK(!profshim_publish_variable("config", write_text, "old"));
    CHECK(!profshim_publish_variable("config", write_text, "{\"workers\": [1, 2.5]}"));
    CHECK(!profshim_publish_variable("version", write_text, "1.2.3\n"));
    CHECK(!profshim_publish_variable("</script>\"\n\xff", write_text, "1, \"injected\": \033"));
    CHECK(!profshim_publish_variable("gone", write_calls, NULL) &&
          !profshim_publish_variable("gone", NULL, NULL));
    CHECK(!profshim_publish_source("magic", write_own_start,
                                   (void *)(long)open(service_arguments[0], O_RDONLY)));
    CHECK(!profshim_publish_source("../a b/\n", write_text, "odd"));
    CHECK(!profshim_publish_source("..", write_text, ""));
    return unused;
}

static long publish_trouble(long unused)
{
    CHECK(profshim_publish_variable("memstats", write_calls, NULL) == EINVAL);
    CHECK(profshim_publish_source("", write_calls, NULL) == EINVAL);
    CHECK(!profshim_publish_variable("once", write_once, NULL));
    CHECK(!profshim_publish_variable("broken", write_and_fail, NULL));
    CHECK(!profshim_publish_source("broken", write_and_fail, NULL));
    return unused;
}

static long publish_until_refused(long count)
{
    for (int error = 0; !error; count += !error) {
        char name[32];
        (void)snprintf(name, sizeof name, "variable%ld", count);
        error = profshim_publish_variable(name, write_text, "0");
        CHECK(error == 0 || error == E2BIG);
    }
    return count;
}

static int write_slowly(int fd, void *unused)
{
    (void)unused;
    slow_calls_running++;
    sem_post(&entered);
    usleep(300000);
    slow_calls_running--;
    return write_text(fd, "1");
}

/* Says 0, waits for a call, and withdraws the variable in the middle of it. */
static long withdraw_while_called(long unused)
{
    CHECK(!profshim_publish_variable("slow", write_slowly, NULL));
    printf("%ld\n", unused);
    sem_wait(&entered);
    CHECK(!profshim_publish_variable("slow", NULL, NULL));
    return slow_calls_running;
}

static int write_after_sleep(int fd, void *seconds)
{
    sem_post(&entered);
    sleep((unsigned)(long)seconds);
    return write_text(fd, "late");
}

static long publish_sleeping_variable(long seconds)
{
    return profshim_publish_variable("sleeping", write_after_sleep, (void *)seconds);
}

static long publish_sleeping_source(long seconds)
{
    return profshim_publish_source("sleeping", write_after_sleep, (void *)seconds);
}

static long await_call(long unused)
{
    return sem_wait(&entered) + unused;
}

static long next_descriptor(long unused)
{
    int fd = dup(STDIN_FILENO);
    close(fd);
    return fd + unused;
}

/* One call for each capability, as sandboxes do. Each makes the shim's threads step aside, allowed or not. */
static long drop_capabilities(long count)
{
    for (long capability = 0; capability < count; capability++)
        prctl(PR_CAPBSET_DROP, capability, 0, 0, 0);
    return count;
}

/* To the file in the first argument. */
static long write_bundle(long choice)
{
    static const char *const options[] = {NULL, "profile=0.2s&trace=0.1s", "profile=soon"};
    int fd = open(service_arguments[1], O_WRONLY | O_CREAT | O_TRUNC, 0600);
    errno = EDOM;
    int error = profshim_write_bundle(fd, options[choice]);
    CHECK(errno == EDOM);
    close(fd);
    return error;
}

static long write_bundle_to_broken_pipe(long unused)
{
    int ends[2];
    CHECK(pipe(ends) == 0 && close(ends[0]) == 0);
    return profshim_write_bundle(ends[1], NULL) + unused;
}

static ssize_t hang_in_write(void *cookie, const char *data, size_t size)
{
    static int has_hung;
    (void)cookie;
    (void)data;
    if (!has_hung++) {
        sem_post(&entered);
        sem_wait(&released);
    }
    return (ssize_t)size;
}

/* malloc_stats prints while it holds the first arena's lock. */
static void *hold_allocator(void *unused)
{
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = hang_in_write});
    (void)setvbuf(stderr, NULL, _IONBF, 0);
    malloc_stats();
    return unused;
}

static long jam_allocator(long is_jammed)
{
    if (!is_jammed)
        return sem_post(&released);
    start_thread(hold_allocator);
    return sem_wait(&entered);
}

__attribute__((constructor)) static void prepare(void)
{
    sem_init(&entered, 0, 0);
    sem_init(&released, 0, 0);
}

const struct command diagnostics_commands[] = {
    {"publish", publish},
    {"publish_trouble", publish_trouble},
    {"publish_until_refused", publish_until_refused},
    {"withdraw_while_called", withdraw_while_called},
    {"publish_sleeping_variable", publish_sleeping_variable},
    {"publish_sleeping_source", publish_sleeping_source},
    {"await_call", await_call},
    {"next_descriptor", next_descriptor},
    {"drop_capabilities", drop_capabilities},
    {"bundle", write_bundle},
    {"bundle_to_broken_pipe", write_bundle_to_broken_pipe},
    {"jam_allocator", jam_allocator},
    {NULL, NULL},
};
