/* A program with one problem for each of the default profiles: count_primes burns CPU, remember_request
 * leaks, and update_ledger waits for a lock. Usage: profshim-demo [SECONDS] */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A function that was inlined has no frame of its own to be named by. */
#define VISIBLE __attribute__((noinline))

enum { DEFAULT_SECONDS = 3, CLERK_COUNT = 4, PRIME_LIMIT = 200000, COMMIT_MICROSECONDS = 2000 };

struct request {
    struct request *older;
    char body[32 * 1024];
};

static atomic_bool closing;
static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static struct request *_Atomic history;
static long ledger_entries;
static long primes_found;

static VISIBLE long count_primes(unsigned first, unsigned limit)
{
    long count = 0;
    for (unsigned number = first; number < limit; number++) {
        unsigned divisor = 2;
        while (divisor * divisor <= number && number % divisor)
            divisor++;
        count += divisor * divisor > number;
    }
    return count;
}

static void *run_cruncher(void *unused)
{
    pthread_setname_np(pthread_self(), "cruncher");
    for (unsigned first = 2; !closing; first++)
        primes_found += count_primes(first, first + PRIME_LIMIT);
    return unused;
}

/* Nothing ever forgets a request. */
static VISIBLE void remember_request(void)
{
    struct request *request = malloc(sizeof *request);
    if (request)
        request->older = atomic_exchange(&history, request);
}

/* Holds the lock across a slow commit, so every other clerk waits. */
static VISIBLE void update_ledger(void)
{
    pthread_mutex_lock(&ledger_lock);
    usleep(COMMIT_MICROSECONDS);
    ledger_entries++;
    pthread_mutex_unlock(&ledger_lock);
}

static void *run_clerk(void *unused)
{
    pthread_setname_np(pthread_self(), "clerk");
    while (!closing) {
        remember_request();
        update_ledger();
    }
    return unused;
}

int main(int argc, char **argv)
{
    int seconds = argc > 1 ? atoi(argv[1]) : DEFAULT_SECONDS;
    if (seconds <= 0) {
        fprintf(stderr, "usage: profshim-demo [SECONDS]\n");
        return 2;
    }
    pthread_t threads[1 + CLERK_COUNT];
    for (int i = 0; i <= CLERK_COUNT; i++) {
        if (pthread_create(&threads[i], NULL, i ? run_clerk : run_cruncher, NULL) != 0) {
            fprintf(stderr, "profshim-demo: cannot start a thread\n");
            return 1;
        }
    }
    sleep((unsigned)seconds);
    closing = true;
    for (int i = 0; i <= CLERK_COUNT; i++)
        pthread_join(threads[i], NULL);
    printf("found %ld primes and made %ld ledger entries\n", primes_found, ledger_entries);
    return 0;
}
