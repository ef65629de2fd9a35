// Code of every kind that a stack can hold, to be stepped through.
#include <alloca.h>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <unistd.h>

namespace
{

volatile long sink;
volatile int variable_size = 100;

int compare(const void *a, const void *b)
{
    return *static_cast<const int *>(a) - *static_cast<const int *>(b);
}

__attribute__((noinline)) void keep(const void *pointer)
{
    __asm__ volatile("" : : "r"(pointer) : "memory");
}

// Several exits make the compiler remember and restore its unwind state.
__attribute__((noinline)) long recurse(int depth)
{
    if (depth == 0)
        return sink;
    long result = recurse(depth - 1);
    if (result & 1)
        return result * recurse(0);
    keep(&result);
    return result + depth;
}

__attribute__((noinline)) void with_large_frame()
{
    char buffer[70000];
    keep(buffer);
}

__attribute__((noinline)) void with_alloca()
{
    keep(alloca(variable_size));
    with_large_frame();
    sink = 0;
}

__attribute__((noinline)) void with_aligned_frame()
{
    alignas(128) char buffer[64];
    keep(buffer);
    with_alloca();
    sink = 0;
}

} // namespace

extern "C" void workload_in_handler(void)
{
    sink = recurse(2) + getppid();
}

extern "C" void workload(void)
{
    int numbers[] = {3, 1, 2, 5, 4};
    qsort(numbers, 5, sizeof numbers[0], compare);
    char text[32];
    snprintf(text, sizeof text, "%d %s", numbers[0], "x");
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    std::map<int, int> tree;
    for (int number : numbers)
        tree[number] = number;
    sink = recurse(5);
    with_aligned_frame();
    raise(SIGUSR1);
}
