/* Mutexes and read-write locks. A lock is tried first, so that only a real wait is timed. */
#include <pthread.h>
#include <threads.h>

#include "hooks/blocking.h"
#include "process/startup.h"
#include "process/threads.h"

/* In the kind field of glibc's mutex, which its static initialisers have made part of the ABI. */
enum { LOCKS_ROBUST_OR_PRIORITY = 0x70, LOCKS_SHARED = 0x80 };

typedef int locks_mutex_function(pthread_mutex_t *);

static locks_mutex_function locks_lock_first;
/* pthread_mutex_lock jumps through this, to the cheapest version that sees every wait. */
static locks_mutex_function *locks_route = locks_lock_first;
static locks_mutex_function *locks_real_lock;
static locks_mutex_function *locks_real_try;

/* A try would change how these behave: glibc's leaves an unrecoverable mutex locked. */
static bool locks_can_try(const pthread_mutex_t *mutex)
{
    return !(mutex->__data.__kind & LOCKS_ROBUST_OR_PRIORITY);
}

static bool locks_look_held(const pthread_mutex_t *mutex)
{
    return locks_can_try(mutex) || __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED);
}

static NOINLINE int locks_wait_for_mutex(pthread_mutex_t *mutex)
{
    if (!locks_look_held(mutex))
        return locks_real_lock(mutex);
    return BLOCKING_CALL(WAIT_MUTEX, mutex, locks_real_lock(mutex), result != EDEADLK);
}

static NOINLINE int locks_lock_trying(pthread_mutex_t *mutex)
{
    if (UNLIKELY(!locks_can_try(mutex)))
        return locks_wait_for_mutex(mutex);
    int result = locks_real_try(mutex);
    return LIKELY(result != EBUSY) ? result : locks_wait_for_mutex(mutex);
}

/* While the host has one thread, only a lock that it shares with another process can be contended. */
static int locks_lock_alone(pthread_mutex_t *mutex)
{
    if (LIKELY(!*(bool *)&threads_are_many && !(mutex->__data.__kind & LOCKS_SHARED)))
        return locks_real_lock(mutex);
    if (threads_are_many)
        locks_route = locks_lock_trying;
    return locks_lock_trying(mutex);
}

static COLD int locks_lock_first(pthread_mutex_t *mutex)
{
    locks_real_lock = NEXT(pthread_mutex_lock);
    locks_real_try = NEXT(pthread_mutex_trylock);
    if (!startup_prepare())
        return locks_real_lock(mutex);
    locks_mutex_function *route = wait_is_watched ? locks_lock_alone : locks_real_lock;
    __atomic_store_n(&locks_route, route, __ATOMIC_RELEASE);
    return route(mutex);
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    return locks_route(mutex);
}

/* `try_call` returns `busy` when the lock is held, and otherwise what `call` would. */
#define LOCKS_TRY_THEN_WAIT(type, lock, can_try, try_call, busy, call)                                       \
    ({                                                                                                       \
        int locks_result;                                                                                    \
        if (!wait_is_watched || !(can_try))                                                                  \
            locks_result = (call);                                                                           \
        else if ((locks_result = (try_call)) == (busy))                                                      \
            locks_result = BLOCKING_CALL(type, lock, call, result != EDEADLK);                               \
        locks_result;                                                                                        \
    })

static int locks_try_or_look(pthread_mutex_t *mutex)
{
    return locks_can_try(mutex) ? NEXT(pthread_mutex_trylock)(mutex) : EBUSY;
}

EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline)
{
    return LOCKS_TRY_THEN_WAIT(WAIT_MUTEX, mutex, locks_look_held(mutex), locks_try_or_look(mutex), EBUSY,
                               NEXT(pthread_mutex_timedlock)(mutex, deadline));
}

EXPORT int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *deadline);
int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *deadline)
{
    __auto_type real = NEXT(pthread_mutex_clocklock);
    return !real ? ENOSYS
                 : LOCKS_TRY_THEN_WAIT(WAIT_MUTEX, mutex,
                                       blocking_is_valid_deadline(clock, deadline) && locks_look_held(mutex),
                                       locks_try_or_look(mutex), EBUSY, real(mutex, clock, deadline));
}

EXPORT int mtx_lock(mtx_t *mutex)
{
    return LOCKS_TRY_THEN_WAIT(WAIT_MUTEX, mutex, true, NEXT(mtx_trylock)(mutex), thrd_busy,
                               NEXT(mtx_lock)(mutex));
}

EXPORT int mtx_timedlock(mtx_t *mutex, const struct timespec *deadline)
{
    return LOCKS_TRY_THEN_WAIT(WAIT_MUTEX, mutex, true, NEXT(mtx_trylock)(mutex), thrd_busy,
                               NEXT(mtx_timedlock)(mutex, deadline));
}

#define LOCKS_RWLOCK_HOOKS(side)                                                                             \
    EXPORT int pthread_rwlock_##side(pthread_rwlock_t *lock)                                                 \
    {                                                                                                        \
        return LOCKS_TRY_THEN_WAIT(WAIT_RWLOCK, lock, threads_are_many || lock->__data.__shared,             \
                                   NEXT(pthread_rwlock_try##side)(lock), EBUSY,                              \
                                   NEXT(pthread_rwlock_##side)(lock));                                       \
    }                                                                                                        \
    EXPORT int pthread_rwlock_timed##side(pthread_rwlock_t *lock, const struct timespec *deadline)           \
    {                                                                                                        \
        return LOCKS_TRY_THEN_WAIT(WAIT_RWLOCK, lock, blocking_is_valid_deadline(CLOCK_REALTIME, deadline),  \
                                   NEXT(pthread_rwlock_try##side)(lock), EBUSY,                              \
                                   NEXT(pthread_rwlock_timed##side)(lock, deadline));                        \
    }                                                                                                        \
    EXPORT int pthread_rwlock_clock##side(pthread_rwlock_t *lock, clockid_t clock,                           \
                                          const struct timespec *deadline);                                  \
    int pthread_rwlock_clock##side(pthread_rwlock_t *lock, clockid_t clock, const struct timespec *deadline) \
    {                                                                                                        \
        __auto_type real = NEXT(pthread_rwlock_clock##side);                                                 \
        return !real ? ENOSYS                                                                                \
                     : LOCKS_TRY_THEN_WAIT(WAIT_RWLOCK, lock, blocking_is_valid_deadline(clock, deadline),   \
                                           NEXT(pthread_rwlock_try##side)(lock), EBUSY,                      \
                                           real(lock, clock, deadline));                                     \
    }

LOCKS_RWLOCK_HOOKS(rdlock)
LOCKS_RWLOCK_HOOKS(wrlock)
