/* The kernel wakes the sleeping main thread for a snapshot signal, but another thread takes it first. */
#include <poll.h>
#include <sys/epoll.h>

#include "hazard.h"

static int ends[2];

static void *steal_signals(void *unused)
{
    for (int i = 0; i < 40; i++) {
        CHECK(usleep(1000) == 0);
        change_mask(SIG_BLOCK, SIGUSR2);
        ask_for_snapshot();
        change_mask(SIG_UNBLOCK, SIGUSR2);
        spin_ms(i * 0.002);
        ask_for_snapshot();
    }
    CHECK(write(ends[1], "", 1) == 1);
    return unused;
}

int main(void)
{
    int events = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    CHECK(pipe(ends) == 0 && epoll_ctl(events, EPOLL_CTL_ADD, ends[0], &event) == 0);
    for (int by_epoll = 0; by_epoll < 2; by_epoll++) {
        char byte;
        pthread_t thief = start_thread(steal_signals, NULL);
        if (by_epoll)
            CHECK(epoll_wait(events, &event, 1, 60000) == 1);
        else
            CHECK(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 60000) == 1);
        CHECK(read(ends[0], &byte, 1) == 1);
        join_thread(thief);
    }
    return finish();
}
