/* Ticks land while the stack is being rewritten. */
#include <csetjmp>

#include "hazard.h"

static std::jmp_buf landing;

NAMED static void descend(int depth, bool throwing)
{
    if (depth > 0)
        descend(depth - 1, throwing);
    else if (depth == 0 && throwing)
        throw 7;
    else if (depth == 0)
        std::longjmp(landing, 7);
    KEEP_FRAME();
}

NAMED static bool jump_once()
{
    if (setjmp(landing) == 7)
        return true;
    descend(3, false);
    return false;
}

NAMED static bool throw_once()
{
    try {
        descend(3, true);
    } catch (int value) {
        return value == 7;
    }
    return false;
}

int main()
{
    while (within_cpu_ms(120))
        for (int i = 0; i < 100; i++)
            CHECK(throw_once());
    while (within_cpu_ms(170))
        for (int i = 0; i < 1000; i++)
            CHECK(jump_once());
    return finish();
}
