/* A single-threaded host unmaps the middle of a mapping, and trusts that the hole stays empty. */
#include "hazard.h"

int main(void)
{
    enum { PIECE = 1 << 20, FLAGS = MAP_PRIVATE | MAP_ANONYMOUS };
    for (int i = 0; i < 2000; i++) {
        char *start = mmap(NULL, 3 * PIECE, PROT_READ, FLAGS, -1, 0);
        CHECK(start != MAP_FAILED && munmap(start + PIECE, PIECE) == 0);
        CHECK(mmap(start + PIECE, PIECE, PROT_NONE, FLAGS | MAP_FIXED, -1, 0) == start + PIECE);
    }
    return finish();
}
