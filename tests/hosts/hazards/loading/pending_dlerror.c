/* The loader's error waits for the host to read it, whichever wrapped functions are first called meanwhile.
 */
#include <poll.h>

#include "hazard.h"

static void *do_nothing(void *unused)
{
    return unused;
}

int main(void)
{
    CHECK(dlerror() == NULL && !dlopen("no-such-plugin.so", RTLD_NOW));
    free(allocate(EVIDENCE_BYTES));
    join_thread(start_thread(do_nothing, NULL));
    CHECK(poll(NULL, 0, 1) == 0 && !is_blocked(SIGPROF));
    ask_for_snapshot();
    const char *error = dlerror();
    CHECK(error && strstr(error, "no-such-plugin.so"));
    return finish();
}
