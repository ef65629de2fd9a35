/* Allocates 64 bytes on each of 2^20 distinct stacks and keeps one block in 64. Prints its peak size in KiB.
 */
#include "hazard.h"

enum { LEVELS = 20 };

static void turn_left(unsigned path, int level);
static void turn_right(unsigned path, int level);

__attribute__((always_inline)) static inline void walk(unsigned path, int level)
{
    if (level == LEVELS) {
        void *block = allocate(64);
        if (path % 64)
            free(block);
    } else {
        (path >> level & 1 ? turn_left : turn_right)(path, level + 1);
    }
    KEEP_FRAME();
}

NAMED static void turn_left(unsigned path, int level)
{
    walk(path, level);
}

NAMED static void turn_right(unsigned path, int level)
{
    walk(path, level);
}

int main(void)
{
    for (unsigned path = 0; path < 1U << LEVELS; path++)
        walk(path, 0);
    struct rusage usage;
    char line[32];
    getrusage(RUSAGE_SELF, &usage);
    return write(STDOUT_FILENO, line, (size_t)sprintf(line, "%ld\n", usage.ru_maxrss)) < 0;
}
