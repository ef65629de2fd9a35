/* Prints what each lock call returns in its unusual cases, with one thread and then with several. */
#include <semaphore.h>

#include "hazard.h"

#define SHOW(call) (errno = 0, show(#call, (call)))

static const struct timespec past = {1, 0}, malformed = {1, -1};
static pthread_mutex_t mutex;

static void show(const char *call, int result)
{
    printf("%s = %d, errno %d\n", call, result, errno);
}

static void make_mutex(int type, int robustness, int protocol)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    CHECK(pthread_mutex_init(&mutex, &attributes) == 0);
}

static void misuse_mutexes(void)
{
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_INHERIT; protocol++) {
        make_mutex(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED, protocol);
        SHOW(pthread_mutex_unlock(&mutex));
        SHOW(pthread_cond_wait(&condition, &mutex));
        SHOW(pthread_mutex_timedlock(&mutex, &malformed));
        SHOW(pthread_mutex_lock(&mutex));
        SHOW(pthread_mutex_timedlock(&mutex, &past));
        SHOW(pthread_cond_timedwait(&condition, &mutex, &past));
        SHOW(pthread_cond_timedwait(&condition, &mutex, &malformed));
        SHOW(pthread_mutex_unlock(&mutex));
    }
    make_mutex(PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE);
    for (int i = 0; i < 5; i++)
        SHOW(i < 2 ? pthread_mutex_lock(&mutex) : pthread_mutex_unlock(&mutex));
#if __GLIBC_PREREQ(2, 30)
    SHOW(pthread_mutex_clocklock(&mutex, CLOCK_PROCESS_CPUTIME_ID, &past));
#endif
}

static void misuse_others(void)
{
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    SHOW(pthread_rwlock_timedwrlock(&rwlock, &malformed));
    SHOW(pthread_rwlock_timedrdlock(&rwlock, &malformed));
    SHOW(pthread_rwlock_wrlock(&rwlock));
    SHOW(pthread_rwlock_wrlock(&rwlock));
    SHOW(pthread_rwlock_rdlock(&rwlock));
    SHOW(pthread_rwlock_unlock(&rwlock));
    sem_t semaphore;
    sem_init(&semaphore, 0, 1);
    SHOW(sem_timedwait(&semaphore, &malformed));
    SHOW(sem_timedwait(&semaphore, &past));
    SHOW(sem_timedwait(&semaphore, &past));
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 1);
    SHOW(pthread_barrier_wait(&barrier));
    SHOW(pthread_join(pthread_self(), NULL));
}

static void *die_holding(void *unused)
{
    CHECK(pthread_mutex_lock(&mutex) == 0);
    return unused;
}

static void inherit_from_the_dead(bool repair)
{
    make_mutex(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE);
    join_thread(start_thread(die_holding, NULL));
    SHOW(pthread_mutex_lock(&mutex));
    if (repair)
        SHOW(pthread_mutex_consistent(&mutex));
    SHOW(pthread_mutex_unlock(&mutex));
    for (int i = 0; i < 2; i++) {
        SHOW(pthread_mutex_lock(&mutex));
        if (repair)
            SHOW(pthread_mutex_unlock(&mutex));
    }
}

int main(void)
{
    for (int round = 0; round < 2; round++) {
        misuse_mutexes();
        misuse_others();
        inherit_from_the_dead(true);
        inherit_from_the_dead(false);
    }
    return finish();
}
