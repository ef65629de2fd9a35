/* Real-time programs lock all their memory, present and future. What the shim reserves must not become
 * resident by the gigabyte. */
#include "hazard.h"

static void *work(void *unused)
{
    churn();
    return unused;
}

int main(void)
{
    skip_unless(geteuid() == 0 && mlockall(MCL_CURRENT | MCL_FUTURE) == 0, "the right to lock memory");
    join_thread(start_thread(work, NULL));
    ask_for_snapshot();
    finish();
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss < 200 << 10);
    return 0;
}
