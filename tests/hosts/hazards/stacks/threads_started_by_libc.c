/* glibc starts a timer's thread without the public pthread_create. Its first call, like that of an ordinary
 * thread here, allocates while holding the thread's own lock. */
#include <semaphore.h>
#include <threads.h>

#include "hazard.h"

static sem_t notified;

static void *ask_for_own_stack(void *unused)
{
    pthread_attr_t attributes;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_destroy(&attributes);
    return unused;
}

NAMED static void work_in_timer_thread(UNUSED union sigval value)
{
    ask_for_own_stack(NULL);
    allocate(EVIDENCE_BYTES);
    spin_ms(2);
    sem_post(&notified);
}

NAMED static int work_in_c11_thread(UNUSED void *unused)
{
    ask_for_own_stack(NULL);
    spin_ms(40);
    return -7;
}

int main(void)
{
    sem_init(&notified, 0, 0);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = work_in_timer_thread};
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    for (int i = 0; i < 10; i++) {
        CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
        CHECK(sem_wait(&notified) == 0);
        join_thread(start_thread(ask_for_own_stack, NULL));
    }
    thrd_t thread;
    int result;
    CHECK(thrd_create(&thread, work_in_c11_thread, NULL) == thrd_success);
    CHECK(thrd_join(thread, &result) == thrd_success && result == -7);
    return finish();
}
