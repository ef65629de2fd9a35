/* Commands that put something into each kind of profile. */
#include <sys/mman.h>

#include "profshim.h"
#include "service.h"

static void *kept[4096];
static size_t kept_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static long keep(void *block)
{
    CHECK(block && kept_count < sizeof kept / sizeof kept[0]);
    kept[kept_count] = block;
    return (long)++kept_count;
}

SITE long leak(long size)
{
    return keep(malloc(size));
}

SITE long leak_elsewhere(long size)
{
    return keep(calloc(1, size));
}

SITE long leak_many(long size)
{
    for (int i = 0; i < 1000; i++)
        keep(malloc(size));
    return 0;
}

static long release(long count)
{
    while (count--)
        free(kept[--kept_count]);
    return 0;
}

/* Each path of 16 turns is a stack of its own. */
SITE void branch(unsigned path, int level)
{
    if (level == 16) {
        free(malloc(64));
    } else if (path >> level & 1) {
        branch(path, level + 1);
        __asm__ volatile("nop");
    } else {
        __asm__ volatile("nop; nop");
        branch(path, level + 1);
    }
}

static long make_stacks(long count)
{
    for (unsigned path = 0; path < count; path++)
        branch(path, 0);
    return 0;
}

SITE long burn(long milliseconds)
{
    burn_ns(milliseconds * MILLISECOND);
    return 0;
}

SITE long map_pages(long size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
}

SITE long open_session(long number)
{
    return profshim_count_add("sessions", (void *)number);
}

SITE void *wait_for_lock(void *unused)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    return unused;
}

SITE long hold_lock(long milliseconds)
{
    pthread_mutex_lock(&lock);
    pthread_t waiter = start_thread(wait_for_lock);
    /* glibc's word for "held and awaited". */
    while (__atomic_load_n(&lock.__data.__lock, __ATOMIC_RELAXED) != 2)
        usleep(1000);
    usleep(milliseconds * 1000);
    pthread_mutex_unlock(&lock);
    return pthread_join(waiter, NULL);
}

SITE void *idle(void *unused)
{
    for (;;)
        pause();
    return unused;
}

SITE long start_idler(long has_odd_name)
{
    return pthread_setname_np(start_thread(idle), has_odd_name ? "<b>\"\n\033[2J\xff" : "idler");
}

/* Fills a trace at a steady pace for as long as the process lives. */
static void *mark_regions(void *unused)
{
    for (;;) {
        for (int i = 0; i < 20; i++) {
            profshim_region_begin("step");
            profshim_region_end();
        }
        usleep(2000);
    }
    return unused;
}

static long start_marker(long unused)
{
    start_thread(mark_regions);
    return unused;
}

const struct command work_commands[] = {
    {"leak", leak},
    {"leak_elsewhere", leak_elsewhere},
    {"leak_many", leak_many},
    {"free", release},
    {"stacks", make_stacks},
    {"burn", burn},
    {"map", map_pages},
    {"session", open_session},
    {"contend", hold_lock},
    {"thread", start_idler},
    {"regions", start_marker},
    {NULL, NULL},
};
