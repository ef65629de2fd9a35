/* Numerical programs trap floating-point exceptions, test the flags and change the rounding. */
#include <fenv.h>

#include "hazard.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* No floating point here, so not spin_ms. */
static void *allocate_and_wait(void *unused)
{
    for (size_t i = 0; i < 400; i++) {
        free(allocate(1 + i * i * i * 16));
        pthread_mutex_lock(&lock);
        usleep(20);
        pthread_mutex_unlock(&lock);
    }
    CHECK(fetestexcept(FE_ALL_EXCEPT) == 0 && fegetround() == FE_UPWARD);
    return unused;
}

static void exercise(void)
{
    pthread_t other = start_thread(allocate_and_wait, NULL);
    allocate_and_wait(NULL);
    ask_for_snapshot();
    join_thread(other);
    CHECK(fetestexcept(FE_ALL_EXCEPT) == 0);
}

int main(void)
{
    CHECK(fetestexcept(FE_ALL_EXCEPT) == 0);
    finish();
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    exercise();
    feenableexcept(FE_ALL_EXCEPT);
    exercise();
    return 0;
}
