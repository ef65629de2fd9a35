/* A host with one thread closes a descriptor with CLOSE_RANGE_UNSHARE, and expects it to be closed for good.
 */
#include "hazard.h"

int main(void)
{
    enum { CLOSE_RANGE_CALL = 436, UNSHARE = 2 };
    int ends[2];
    char byte;
    CHECK(pipe2(ends, O_NONBLOCK) == 0);
    skip_unless(syscall(CLOSE_RANGE_CALL, ends[1], ends[1], UNSHARE) == 0, "close_range");
    CHECK(read(ends[0], &byte, 1) == 0);
    return finish();
}
