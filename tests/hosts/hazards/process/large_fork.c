/* A fork that outlasts the sampling period must not be restarted for ever. */
#include "hazard.h"

int main(void)
{
    size_t size = 192 << 20;
    char *memory = guarded_memory(size);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += 4096)
        memory[at] = 1;
    for (int i = 0; i < 5; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(memory[0]);
        CHECK(WEXITSTATUS(wait_status(child)) == 1);
    }
    return finish();
}
