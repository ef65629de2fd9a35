/* Threads end in every way, allocate in their last destructors, and give back the stacks that they were lent,
 * while snapshots are taken. No timer and no mapping may pile up. */
#include "hazard.h"

enum { STACK_BYTES = 256 << 10 };
static pthread_key_t key;

static void allocate_in_every_round(void *value)
{
    churn();
    pthread_setspecific(key, value);
}

static void *live_briefly(void *way)
{
    pthread_setspecific(key, &key);
    churn();
    if ((intptr_t)way == 1)
        pthread_exit(way);
    if ((intptr_t)way == 2) {
        pthread_cancel(pthread_self());
        pthread_testcancel();
    }
    return way;
}

static void churn_threads(int count)
{
    for (intptr_t i = 0; i < count; i++) {
        char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        pthread_attr_t attributes;
        pthread_t thread;
        pthread_attr_init(&attributes);
        if (i % 2)
            CHECK(pthread_attr_setstack(&attributes, stack, STACK_BYTES) == 0);
        CHECK(pthread_create(&thread, &attributes, live_briefly, (void *)(i % 3)) == 0);
        if (i % 200 == 0)
            ask_for_snapshot();
        CHECK(join_thread(thread) == (i % 3 == 2 ? PTHREAD_CANCELED : (void *)(i % 3)));
        munmap(stack, STACK_BYTES);
    }
}

static int count_lines(const char *path)
{
    FILE *file = fopen(path, "r");
    int lines = 0;
    for (int c; file && (c = getc(file)) != EOF;)
        lines += c == '\n';
    if (file)
        fclose(file);
    return lines;
}

int main(int argc, char **argv)
{
    pthread_key_create(&key, allocate_in_every_round);
    churn_threads(argc > 1 ? atoi(argv[1]) : 1000);
    CHECK(count_lines("/proc/self/timers") <= 4 * 4);
    CHECK(count_lines("/proc/self/maps") < 200);
    return finish();
}
