/* Closes every descriptor that it did not open, as ssh does. New ones get the lowest numbers, and their bytes
 * stay its own through samples and dumps. */
#include <sys/socket.h>

#include "hazard.h"

int main(void)
{
    CHECK(dup(0) == 3);
    free(allocate(EVIDENCE_BYTES));
    for (int descriptor = 3; descriptor < 4096; descriptor++)
        CHECK(close(descriptor) == (descriptor == 3 ? 0 : -1));
    int pairs[8][2];
    for (int i = 0; i < COUNT(pairs); i++) {
        CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pairs[i]) == 0 && pairs[i][0] == 3 + 2 * i);
        CHECK(write(pairs[i][0], "ping", 4) == 4 && write(pairs[i][1], "pong", 4) == 4);
    }
    ask_for_snapshot();
    while (within_cpu_ms(130)) {
        churn();
        CHECK(dup(0) == 3 + 2 * COUNT(pairs) && close(3 + 2 * COUNT(pairs)) == 0);
    }
    char text[16];
    for (int i = 0; i < COUNT(pairs); i++) {
        CHECK(read(pairs[i][1], text, sizeof text) == 4 && memcmp(text, "ping", 4) == 0);
        CHECK(read(pairs[i][0], text, sizeof text) == 4 && memcmp(text, "pong", 4) == 0);
        CHECK(close(pairs[i][0]) == 0 && read(pairs[i][1], text, 1) == 0);
    }
    return finish();
}
