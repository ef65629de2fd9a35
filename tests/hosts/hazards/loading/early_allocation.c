/* Resizes and frees blocks from before any constructor, and from a constructor before the shim's. */
#include <malloc.h>
#include <sys/epoll.h>

#include "hazard.h"

extern char *early_blocks[3];
extern volatile sig_atomic_t early_handler_calls;
static char *earliest;

static void allocate_first(void)
{
    earliest = strdup("earliest");
}

__attribute__((section(".preinit_array"), used)) static void (*const run_first)(void) = allocate_first;

/* The early handler's signal comes just after a snapshot, and must still end the wait. */
static void interrupt_wait(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    struct epoll_event none;
    timer_t timer;
    signal(SIGUSR2, SIG_DFL);
    ask_for_snapshot();
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){{0, 20000000}, {0, 20000000}}, NULL) == 0);
    int events = epoll_create1(0), calls = early_handler_calls;
    CHECK(epoll_wait(events, &none, 1, 30000) == -1 && errno == EINTR && early_handler_calls < calls + 10);
    timer_delete(timer);
}

int main(void)
{
    CHECK(dlerror() == NULL);
    CHECK(malloc_usable_size(earliest) >= 9 && malloc_usable_size(early_blocks[1]) >= 1 << 20);
    char *grown = realloc(earliest, 100000), *moved = realloc(early_blocks[0], 100000);
    CHECK(grown && moved && strcmp(grown, "earliest") == 0 && strcmp(moved, "early") == 0);
    CHECK(early_blocks[1][12345] == 0 && (uintptr_t)early_blocks[2] % 4096 == 0);
    free(grown);
    free(moved);
    free(early_blocks[1]);
    CHECK(raise(SIGUSR2) == 0 && raise(SIGPROF) == 0 && early_handler_calls == 2);
    interrupt_wait();
    pid_t child = fork();
    if (child == 0)
        exit(0);
    CHECK(wait_status(child) == 0);
    return finish();
}
