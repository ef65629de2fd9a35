/* Ping-pong on a condition variable. With OLD_ABI it binds to the functions from before glibc 2.3.2, whose
 * variable is one pointer; otherwise the variable uses the monotonic clock, which those functions lack. */
#include "hazard.h"

#if defined(OLD_ABI) && defined(__x86_64__)
#define BIND_OLD(name) __asm__(".symver pthread_cond_" #name ", pthread_cond_" #name "@GLIBC_2.2.5")
BIND_OLD(init);
BIND_OLD(wait);
BIND_OLD(timedwait);
BIND_OLD(signal);
BIND_OLD(destroy);
#define CLOCK CLOCK_REALTIME
#else
#define CLOCK CLOCK_MONOTONIC
#endif

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static intptr_t turn;

NAMED static void *take_turns(void *side)
{
    pthread_mutex_lock(&lock);
    for (int i = 0; i < 500; i++) {
        while (turn != (intptr_t)side)
            CHECK(pthread_cond_wait(&changed, &lock) == 0);
        turn = !turn;
        pthread_cond_signal(&changed);
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

NAMED static void time_out(void)
{
    double end = clock_ms(CLOCK) + 20;
    int64_t deadline_ms = (int64_t)end + 1;
    struct timespec deadline = {deadline_ms / 1000, deadline_ms % 1000 * 1000000};
    pthread_mutex_lock(&lock);
    CHECK(pthread_cond_timedwait(&changed, &lock, &deadline) == ETIMEDOUT && clock_ms(CLOCK) >= end);
    pthread_mutex_unlock(&lock);
}

int main(void)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK);
    CHECK(pthread_cond_init(&changed, &attributes) == 0);
    pthread_t other = start_thread(take_turns, (void *)1);
    take_turns(NULL);
    join_thread(other);
    time_out();
    CHECK(pthread_cond_destroy(&changed) == 0);
    return finish();
}
