/* Sleeps in every way with no retry, first alone and then beside a busy thread, while a child process keeps
 * sending the snapshot signal. Each sleep lasts its time, and none goes on for ever. */
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <threads.h>

#include "hazard.h"

enum { MS = 40 };
static atomic_bool stop;

#define LASTS(length, condition)                                                                             \
    do {                                                                                                     \
        double start = clock_ms(CLOCK_MONOTONIC);                                                            \
        CHECK(condition);                                                                                    \
        CHECK(clock_ms(CLOCK_MONOTONIC) - start >= (length));                                                \
    } while (0)

static struct timespec *deadline(struct timespec *when)
{
    clock_gettime(CLOCK_REALTIME, when);
    when->tv_nsec += (MS + 1) * 1000000L;
    when->tv_sec += when->tv_nsec / 1000000000;
    when->tv_nsec %= 1000000000;
    return when;
}

static void sleep_in_every_way(void)
{
    struct timespec length = {0, MS * 1000000L}, when;
    struct epoll_event event;
    sem_t never;
    sem_init(&never, 0, 0);
    int events = epoll_create1(0);
    volatile nfds_t none = 0;
    LASTS(MS, usleep(MS * 1000) == 0);
    LASTS(MS, nanosleep(&length, NULL) == 0);
    LASTS(MS, thrd_sleep(&length, NULL) == 0);
    LASTS(MS, clock_nanosleep(CLOCK_MONOTONIC, 0, &length, NULL) == 0);
    LASTS(MS, clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, deadline(&when), NULL) == 0);
    LASTS(MS, poll((struct pollfd[1]){0}, none, MS) == 0);
    LASTS(MS, select(0, NULL, NULL, NULL, &(struct timeval){0, MS * 1000L}) == 0);
    LASTS(MS, epoll_wait(events, &event, 1, MS) == 0);
    LASTS(MS, sem_timedwait(&never, deadline(&when)) == -1 && errno == ETIMEDOUT);
}

static void *stay_busy(void *unused)
{
    while (!stop && usleep(4000) == 0)
        spin_ms(0.3);
    CHECK(stop);
    return unused;
}

int main(void)
{
    pid_t parent = getpid(), sender = fork();
    if (sender == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        while (usleep(25000) == 0 && kill(parent, getenv("PROFSHIM_DIR") ? SIGUSR2 : 0) == 0)
            continue;
        _exit(1);
    }
    sleep_in_every_way();
    pthread_t busy = start_thread(stay_busy, NULL);
    sleep_in_every_way();
    stop = true;
    join_thread(busy);
    kill(sender, SIGKILL);
    CHECK(wait_status(sender) == SIGKILL);
    return finish();
}
