#include "output/background.h"

#include <errno.h>
#include <linux/capability.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/next.h"
#include "base/run.h"
#include "base/signal_set.h"
#include "base/text.h"
#include "output/descriptors.h"
#include "profilers/cpu.h"
#include "profilers/sample.h"

#define BACKGROUND_PATIENCE (10 * CLOCK_SECOND)
enum { BACKGROUND_MAX_TIMERS = 6, BACKGROUND_MAX_TASKS = 6, BACKGROUND_STACK_SIZE = 256 * 1024 };

struct background_timer {
    int64_t period_ns;
    int64_t due_ns;
    void (*fire)(void);
};

/* Set up once, then the thread's own. */
static struct background_timer background_timers[BACKGROUND_MAX_TIMERS];
static size_t background_timer_count;
static bool background_is_required;
static int64_t (*background_tasks[BACKGROUND_MAX_TASKS])(int64_t now_ns);
static size_t background_task_count;
static void (*background_serve)(void);

static struct lock background_control; /* guards starting and stopping */
static pthread_t background_handle;
static _Atomic uint32_t background_tid; /* set once the thread is ready */
static _Atomic bool background_is_running;
static _Atomic uint32_t background_wakes;
static _Atomic long background_securebits;

void background_set_server(void (*serve)(void))
{
    background_serve = serve;
}

void background_add_timer(int64_t period_ns, void (*fire)(void))
{
    if (background_timer_count < BACKGROUND_MAX_TIMERS)
        background_timers[background_timer_count++] =
            (struct background_timer){period_ns, clock_now() + period_ns, fire};
}

void background_add_task(int64_t (*task)(int64_t now_ns))
{
    if (background_task_count < BACKGROUND_MAX_TASKS)
        background_tasks[background_task_count++] = task;
}

void background_require(void)
{
    background_is_required = true;
}

bool background_is_needed(void)
{
    return background_is_required || background_timer_count > 0;
}

/* Returns when the next one is due. */
static int64_t background_fire_timers(void)
{
    int64_t next_ns = INT64_MAX;
    for (size_t i = 0; i < background_timer_count; i++) {
        struct background_timer *timer = &background_timers[i];
        if (clock_now() >= timer->due_ns) {
            timer->fire();
            timer->due_ns += ((clock_now() - timer->due_ns) / timer->period_ns + 1) * timer->period_ns;
        }
        next_ns = MIN_OF(next_ns, timer->due_ns);
    }
    for (size_t i = 0; i < background_task_count; i++) {
        int64_t due_ns = background_tasks[i](clock_now());
        next_ns = MIN_OF(next_ns, due_ns);
    }
    return next_ns;
}

static void *background_main(void *unused)
{
    sample_is_busy = true;
    sys_call(SYS_prctl, PR_SET_NAME, "profshim");
    descriptors_make_private();
    background_securebits = sys_call(SYS_prctl, PR_GET_SECUREBITS);
    background_tid = (uint32_t)sys_call(SYS_gettid);
    lock_wake(&background_tid);
    for (int64_t excluded_ns = 0;;) {
        uint32_t wakes = background_wakes;
        bool is_last_round = !background_is_running;
        background_serve();
        int64_t next_ns = is_last_round ? 0 : background_fire_timers();
        int64_t used_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
        cpu_exclude(used_ns - excluded_ns);
        excluded_ns = used_ns;
        if (is_last_round)
            return unused;
        lock_sleep_on(&background_wakes, wakes, next_ns);
    }
}

static int background_create(void)
{
    /* glibc takes the host's static TLS, which may be huge, out of the stack. */
    size_t (*overhead)(const pthread_attr_t *) = next_find("__pthread_get_minstack", NULL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (overhead)
        pthread_attr_setstacksize(&attributes, overhead(&attributes) + BACKGROUND_STACK_SIZE);
    signal_set mask = signal_set_apply(SIG_BLOCK, ~SIGNAL_BIT(SIGNAL_GLIBC_SETXID));
    bool was_busy = sample_is_busy;
    sample_is_busy = true;
    int error = NEXT(pthread_create)(&background_handle, &attributes, background_main, NULL);
    sample_is_busy = was_busy;
    signal_set_apply(SIG_SETMASK, mask);
    pthread_attr_destroy(&attributes);
    return error;
}

void background_start(void)
{
    if (background_is_running || run.is_passive || !lock_acquire(&background_control, BACKGROUND_PATIENCE))
        return;
    int saved_errno = errno;
    if (!background_is_running) {
        background_tid = 0;
        background_is_running = true;
        int error = background_create();
        background_is_running = !error;
        if (error && background_is_needed())
            log_warn("cannot start the background thread (%s), so timers and HTTP are off in process %d",
                     text_for_error(error), run.pid);
        /* Until it has left the host's descriptor table, it could keep a descriptor open that the host
         * closes. */
        int64_t deadline = clock_now() + BACKGROUND_PATIENCE;
        while (!error && !background_tid && clock_now() < deadline)
            lock_sleep_on(&background_tid, 0, deadline);
    }
    errno = saved_errno;
    lock_release(&background_control);
}

static void background_join(void)
{
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    NEXT(pthread_join)(background_handle, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    /* A join returns while the kernel still counts the thread. Under a tracer that may last. */
    int64_t deadline = clock_now() + CLOCK_SECOND;
    while (sys_call(SYS_tgkill, run.pid, background_tid, 0) == 0 && clock_now() < deadline)
        sys_call(SYS_sched_yield);
    errno = saved_errno;
}

bool background_stop(void)
{
    if (!lock_acquire(&background_control, BACKGROUND_PATIENCE))
        return false;
    bool was_running = atomic_exchange(&background_is_running, false);
    if (was_running) {
        background_wakes++;
        lock_wake(&background_wakes);
        background_join();
    }
    lock_release(&background_control);
    return was_running;
}

void background_after_fork(void)
{
    background_control = (struct lock){0};
    background_is_running = false;
    for (size_t i = 0; i < background_timer_count; i++)
        background_timers[i].due_ns = clock_now() + background_timers[i].period_ns;
}

bool background_shares_credentials(void)
{
    if (!background_is_running)
        return true;
    struct __user_cap_data_struct callers[_LINUX_CAPABILITY_U32S_3] = {0},
                                  ours[_LINUX_CAPABILITY_U32S_3] = {0};
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    sys_call(SYS_capget, &header, callers);
    header.pid = (int)background_tid;
    sys_call(SYS_capget, &header, ours);
    return !memcmp(callers, ours, sizeof ours) &&
           sys_call(SYS_prctl, PR_GET_SECUREBITS) == background_securebits;
}

bool background_wake(void)
{
    if (!background_is_running)
        return false;
    background_wakes++;
    lock_wake(&background_wakes);
    return true;
}
