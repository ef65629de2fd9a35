#include "output/errand.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/lock.h"
#include "output/doorbell.h"
#include "output/own_thread.h"

#define ERRAND_PATIENCE (2 * CLOCK_SECOND)

enum errand_life { ERRAND_ABSENT, ERRAND_ALIVE, ERRAND_DISMISSED, ERRAND_ENDED };

static struct own_thread errand_thread;
static _Atomic uint32_t errand_life;
static _Atomic uint32_t errand_wakes;
static void (*_Atomic errand_call)(void);
static _Atomic int64_t errand_deadline_ns;

static bool errand_advance(uint32_t from, uint32_t to)
{
    return atomic_compare_exchange_strong(&errand_life, &from, to);
}

static void errand_wake(void)
{
    errand_wakes++;
    lock_wake(&errand_wakes);
}

static void errand_work(void)
{
    for (;;) {
        uint32_t wakes = errand_wakes;
        void (*call)(void) = errand_call;
        if (call) {
            call();
            errand_call = NULL;
            own_thread_exclude_time();
            doorbell_ring();
        }
        if (errand_advance(ERRAND_DISMISSED, ERRAND_ENDED))
            break;
        lock_sleep_on(&errand_wakes, wakes, INT64_MAX);
    }
    lock_wake(&errand_life);
}

static void errand_reap(void)
{
    if (errand_advance(ERRAND_ENDED, ERRAND_ABSENT))
        own_thread_join(&errand_thread);
}

void errand_start(void)
{
    if (errand_advance(ERRAND_DISMISSED, ERRAND_ALIVE))
        return;
    errand_reap();
    if (errand_advance(ERRAND_ABSENT, ERRAND_ALIVE) && own_thread_start(&errand_thread, NULL, errand_work))
        errand_life = ERRAND_ABSENT;
}

void errand_stop(void)
{
    if (!errand_advance(ERRAND_ALIVE, ERRAND_DISMISSED))
        return;
    errand_wake();
    /* A call gets the time that it was promised, but once: a host may drop forty capabilities in a row. */
    while (errand_life == ERRAND_DISMISSED && errand_is_out() && clock_now() < errand_deadline_ns)
        lock_sleep_on(&errand_life, ERRAND_DISMISSED, errand_deadline_ns);
    int64_t deadline = clock_now() + ERRAND_PATIENCE;
    while (errand_life == ERRAND_DISMISSED && !errand_is_out() && clock_now() < deadline)
        lock_sleep_on(&errand_life, ERRAND_DISMISSED, deadline);
    errand_reap();
}

void errand_after_fork(void)
{
    errand_life = ERRAND_ABSENT;
    errand_call = NULL;
}

bool errand_is_available(void)
{
    return errand_life == ERRAND_ALIVE;
}

bool errand_is_out(void)
{
    return errand_call != NULL;
}

void errand_send(void (*call)(void), int64_t deadline_ns)
{
    errand_deadline_ns = deadline_ns;
    errand_call = call;
    errand_wake();
}
