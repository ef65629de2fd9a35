#include "tools/cli/net/stop.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <time.h>

static atomic_bool requested;
/* Readable once a stop is asked for, so that sleepers in every thread wake. */
static int wake_descriptor = -1;

static void request_stop(int signal_number)
{
    (void)signal_number;
    int saved_errno = errno;
    requested = true;
    eventfd_write(wake_descriptor, 1);
    errno = saved_errno;
}

void stop_on_signals(void)
{
    if (wake_descriptor >= 0)
        return;
    wake_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        struct sigaction action;
        sigaction(signals[i], NULL, &action);
        if (action.sa_handler == SIG_IGN)
            continue; /* as nohup asked */
        action = (struct sigaction){.sa_handler = request_stop, .sa_flags = SA_RESTART | SA_RESETHAND};
        sigaction(signals[i], &action, NULL);
    }
}

bool stop_requested(void)
{
    return requested;
}

bool stop_sleep(int64_t nanoseconds)
{
    int64_t start = stop_clock();
    while (!requested) {
        int64_t left = nanoseconds < 0 ? STOP_SECOND : nanoseconds - (stop_clock() - start);
        if (left <= 0)
            return true;
        struct pollfd wake = {.fd = wake_descriptor, .events = POLLIN};
        struct timespec timeout = {.tv_sec = left / STOP_SECOND, .tv_nsec = left % STOP_SECOND};
        ppoll(&wake, 1, nanoseconds < 0 ? NULL : &timeout, NULL);
    }
    return false;
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * STOP_SECOND + now.tv_nsec;
}

int64_t stop_clock(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t stop_date(void)
{
    return read_clock(CLOCK_REALTIME);
}
