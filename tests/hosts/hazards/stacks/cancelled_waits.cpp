/* Cancellation unwinds through every wrapped wait and runs destructors, and takes a thread that only spins.
 */
#include <atomic>
#include <mutex>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "hazard.h"

static std::atomic<int> entered, cleaned;
static std::mutex lock;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static sem_t empty;
static pthread_t sleeper;
static const timespec far = {4000000000, 0};

struct Cleanup {
    ~Cleanup()
    {
        cleaned++;
    }
};

static void wait_on_condition(bool timed)
{
    std::lock_guard<std::mutex> held(lock);
    for (;;)
        timed ? pthread_cond_timedwait(&never, lock.native_handle(), &far)
              : pthread_cond_wait(&never, lock.native_handle());
}

static void (*const waits[])() = {
    [] { wait_on_condition(false); },
    [] { wait_on_condition(true); },
    [] { sem_wait(&empty); },
    [] { sem_timedwait(&empty, &far); },
    [] { pthread_join(sleeper, nullptr); },
    [] { sleep(1000); },
    [] { nanosleep(&far, nullptr); },
    [] { clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &far, nullptr); },
    [] { pause(); },
    [] { poll(nullptr, 0, -1); },
    [] { select(0, nullptr, nullptr, nullptr, nullptr); },
    [] {
        epoll_event event;
        epoll_wait(epoll_create1(0), &event, 1, -1);
    },
    [] {
        int number;
        sigset_t set = only_signal(SIGUSR1);
        sigwait(&set, &number);
    },
};

static void *wait_for_ever(void *which)
{
    Cleanup cleanup;
    entered++;
    waits[(intptr_t)which]();
    return nullptr;
}

static void *spin_for_ever(void *)
{
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
    for (entered++;;)
        KEEP_FRAME();
}

/* These calls are cancellation points even when they need not wait. */
static void *take_with_cancel_pending(void *)
{
    sem_t full;
    sem_init(&full, 0, 1);
    pthread_cancel(pthread_self());
    free(allocate(EVIDENCE_BYTES));
    cleaned++;
    sem_wait(&full);
    return nullptr;
}

static void cancel_once_inside(thread_body *body, intptr_t which)
{
    int before = entered;
    pthread_t thread = start_thread(body, (void *)which);
    do
        usleep(2000);
    while (entered == before);
    CHECK(pthread_cancel(thread) == 0 && join_thread(thread) == PTHREAD_CANCELED);
}

int main()
{
    sem_init(&empty, 0, 0);
    sleeper = start_thread([](void *) -> void * { return pause(), nullptr; }, nullptr);
    for (int i = 0; i < COUNT(waits); i++) {
        cancel_once_inside(wait_for_ever, i);
        CHECK(cleaned == i + 1);
        cancel_once_inside(spin_for_ever, 0);
    }
    CHECK(join_thread(start_thread(take_with_cancel_pending, nullptr)) == PTHREAD_CANCELED);
    CHECK(cleaned == COUNT(waits) + 1);
    ask_for_snapshot();
    return finish();
}
