#include "output/doorbell.h"

#include <errno.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "base/lock.h"
#include "base/signal_set.h"
#include "output/descriptors.h"

#define DOORBELL_NAP (50 * CLOCK_MILLISECOND)

static _Atomic uint32_t doorbell_count;
static _Atomic int doorbell_timer = -1;
static int doorbell_fd = -1;

void doorbell_ring(void)
{
    doorbell_count++;
    lock_wake(&doorbell_count);
    int timer = doorbell_timer;
    if (timer >= 0)
        sys_call(SYS_timer_settime, timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
}

void doorbell_after_fork(void)
{
    doorbell_timer = -1;
    doorbell_fd = -1;
}

void doorbell_open(void)
{
    /* In the host's table a signalfd could not be told from an eventfd that took its number. */
    if (!descriptors_are_private())
        return;
    signal_set bell = SIGNAL_BIT(SIGNAL_GLIBC_CANCEL);
    /* glibc unblocks it in every new thread. */
    signal_set_apply(SIG_BLOCK, bell);
    doorbell_fd = (int)sys_call(SYS_signalfd4, -1, &bell, sizeof bell, SFD_NONBLOCK | SFD_CLOEXEC);
    struct sigevent event = {.sigev_signo = SIGNAL_GLIBC_CANCEL, .sigev_notify = SIGEV_THREAD_ID};
    event._sigev_un._tid = (pid_t)sys_call(SYS_gettid);
    int timer = -1;
    if (doorbell_fd >= 0 && sys_call(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0)
        doorbell_timer = timer;
}

void doorbell_close(void)
{
    int timer = doorbell_timer;
    doorbell_timer = -1;
    if (timer >= 0)
        sys_call(SYS_timer_delete, timer);
    if (doorbell_fd >= 0)
        sys_call(SYS_close, doorbell_fd);
    doorbell_fd = -1;
}

uint32_t doorbell_rings(void)
{
    return doorbell_count;
}

void doorbell_wait(uint32_t rings, struct pollfd *polls, size_t count, int64_t deadline_ns)
{
    if (!count) {
        lock_sleep_on(&doorbell_count, rings, deadline_ns);
        return;
    }
    int64_t now_ns = clock_now(), wait_ns = doorbell_count == rings ? MAX_OF(deadline_ns - now_ns, 0) : 0;
    struct timespec timeout =
        clock_to_timespec(doorbell_timer >= 0 ? wait_ns : MIN_OF(wait_ns, DOORBELL_NAP));
    polls[count] = (struct pollfd){doorbell_fd, POLLIN, 0};
    long ready = sys_call(SYS_ppoll, polls, count + 1, &timeout);
    if (polls[count].revents)
        sys_call(SYS_read, doorbell_fd, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo));
    /* The kernel refuses to poll more descriptors than the host's limit on open files, which may be 0. */
    if (ready < 0 && ready != -EINTR) {
        lock_sleep_on(&doorbell_count, rings, now_ns + MIN_OF(wait_ns, DOORBELL_NAP));
        for (size_t i = 0; i < count; i++)
            polls[i].revents = (short)(polls[i].events & (POLLIN | POLLOUT));
    }
}
