/* Blocks every signal, as thread pools do. Its threads are still sampled, and see the mask that they set. */
#include <setjmp.h>
#include <sys/signalfd.h>

#include "hazard.h"

NAMED static void *spin_with_all_blocked(void *unused)
{
    CHECK(is_blocked(SIGPROF) && is_blocked(SIGUSR2));
    spin_ms(40);
    return unused;
}

static void save_and_restore(void)
{
    sigset_t none, saved;
    sigemptyset(&none);
    CHECK(sigprocmask(SIG_SETMASK, &none, &saved) == 0 && !is_blocked(SIGPROF));
    CHECK(sigprocmask(SIG_SETMASK, &saved, NULL) == 0 && is_blocked(SIGPROF));
    CHECK(sigprocmask(-1, &none, NULL) == -1 && errno == EINVAL && is_blocked(SIGPROF));
}

int main(void)
{
    sigset_t all;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_SETMASK, &all, NULL) == 0);
    save_and_restore();
    int descriptor = signalfd(-1, &all, SFD_NONBLOCK);
    pthread_t worker = start_thread(spin_with_all_blocked, NULL);
    struct signalfd_siginfo record;
    while (within_cpu_ms(40)) {
        CHECK(read(descriptor, &record, sizeof record) == -1 && errno == EAGAIN);
        CHECK(sigtimedwait(&all, NULL, &(struct timespec){0}) == -1 && errno == EAGAIN);
    }
    join_thread(worker);
    return finish();
}
