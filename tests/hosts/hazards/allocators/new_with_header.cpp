/* The executable replaces operator new with one that adds a header. The runtime's new[] ends in it. */
#include "hazard.h"

NAMED void *operator new(size_t size)
{
    return static_cast<char *>(allocate(size + 16)) + 16;
}

extern "C" NAMED void make_arrays()
{
    for (int i = 0; i < 1000; i++) {
        char *volatile array = new char[10000];
        CHECK(array);
    }
}

int main()
{
    make_arrays();
    return finish();
}
