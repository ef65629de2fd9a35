/* Sends SIGPROF to a busy thread, each time after its handler has answered the one before. The kernel drops a
 * signal whose number is already pending there, as a tick's may be. */
#include <semaphore.h>
#include <stdatomic.h>

#include "hazard.h"

static sem_t answered;
static atomic_bool stop;
static atomic_int calls;

static void answer(UNUSED int number, siginfo_t *info, UNUSED void *context)
{
    CHECK(info->si_code == SI_TKILL && info->si_pid == getpid() && info->si_uid == getuid());
    calls++;
    spin_ms(0.3);
    sem_post(&answered);
    spin_ms(0.3);
}

static void *stay_busy(void *unused)
{
    while (!stop)
        KEEP_FRAME();
    return unused;
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
    CHECK(sem_init(&answered, 0, 0) == 0 && sigaction(SIGPROF, &action, NULL) == 0);
    pthread_t busy = start_thread(stay_busy, NULL);
    for (int sent = 1; sent <= 150; sent++) {
        CHECK(pthread_kill(busy, SIGPROF) == 0);
        CHECK(sem_timedwait(&answered, &(struct timespec){time(NULL) + 30, 0}) == 0 && calls == sent);
    }
    stop = true;
    join_thread(busy);
    CHECK(calls == 150);
    return finish();
}
