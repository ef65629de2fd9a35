/* Blocks the signal named by the argument and collects it in each of the ways that need no handler. */
#include <sys/signalfd.h>

#include "hazard.h"

static int number;

static void *spin_briefly(void *unused)
{
    spin_ms(15);
    return unused;
}

static void *collect(UNUSED void *unused)
{
    sigset_t set = only_signal(number);
    siginfo_t info;
    CHECK(sigwaitinfo(&set, &info) == number && info.si_code == SI_QUEUE);
    return info.si_value.sival_ptr;
}

static void send_while_busy(void)
{
    pthread_t bystander = start_thread(spin_briefly, NULL);
    CHECK(sigqueue(getpid(), number, (union sigval){.sival_ptr = &number}) == 0);
    spin_ms(5);
    join_thread(bystander);
}

int main(UNUSED int argc, char **argv)
{
    number = atoi(argv[1]);
    sigset_t set = only_signal(number);
    change_mask(SIG_BLOCK, number);
    spin_ms(15);
    CHECK(sigtimedwait(&set, NULL, &(struct timespec){0}) == -1 && errno == EAGAIN);

    int got;
    send_while_busy();
    CHECK(sigwait(&set, &got) == 0 && got == number);

    pthread_t collector = start_thread(collect, NULL);
    send_while_busy();
    CHECK(join_thread(collector) == &number);

    struct signalfd_siginfo record;
    int descriptor = signalfd(-1, &set, SFD_NONBLOCK);
    send_while_busy();
    CHECK(read(descriptor, &record, sizeof record) == sizeof record && record.ssi_code == SI_QUEUE);
    spin_ms(15);
    CHECK(read(descriptor, &record, sizeof record) == -1 && errno == EAGAIN);
    return finish();
}
