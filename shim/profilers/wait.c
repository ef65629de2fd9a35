#include "profilers/wait.h"

#include "base/clock.h"
#include "base/run.h"
#include "profilers/block.h"
#include "profilers/sample.h"

_Atomic bool wait_is_watched;

void wait_start(void)
{
    wait_is_watched = run_has_kind(KIND_BLOCK);
}

void wait_stop(void)
{
    wait_is_watched = false;
}

const char *wait_type_name(enum wait_type type)
{
    static const char names[][8] = {
        [WAIT_MUTEX] = "mutex",     [WAIT_RWLOCK] = "rwlock", [WAIT_COND] = "cond",   [WAIT_SEM] = "sem",
        [WAIT_BARRIER] = "barrier", [WAIT_JOIN] = "join",     [WAIT_FUTEX] = "futex", [WAIT_SLEEP] = "sleep",
    };
    return names[type];
}

void wait_begin(struct wait *wait)
{
    wait->start_ns = wait_is_watched && wait->type != WAIT_SLEEP && !sample_is_busy ? clock_now() : 0;
}

void wait_end(struct wait *wait, bool has_waited)
{
    if (wait->start_ns && has_waited && wait_is_watched && sample_is_allowed())
        block_record(wait, clock_now() - wait->start_ns);
}
