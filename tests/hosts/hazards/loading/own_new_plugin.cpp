/* A plugin whose operator new puts a header on each block, so that no other delete can free one. */
#include <string>

#include "hazard.h"

static int calls;

void *operator new(size_t size)
{
    calls++;
    return static_cast<char *>(allocate(size + 16)) + 16;
}

void operator delete(void *block) noexcept
{
    if (block)
        free(static_cast<char *>(block) - 16);
}

void operator delete(void *block, size_t) noexcept
{
    operator delete(block);
}

extern "C" int count_allocations()
{
    std::string text;
    for (int i = 0; i < 100; i++)
        text += "0123456789";
    return calls;
}
