/* Has used up its descriptors when a snapshot is due, and gives them back later. */
#include "hazard.h"

int main(void)
{
    set_soft_limit(RLIMIT_NOFILE, 16);
    while (dup(0) >= 0)
        continue;
    ask_for_snapshot();
    leave_evidence();
    for (int descriptor = 3; descriptor < 16; descriptor++)
        CHECK(close(descriptor) == 0);
    return finish();
}
