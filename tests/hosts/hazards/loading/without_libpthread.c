/* Linked with libc alone. Before glibc 2.34 that gives it locks which do nothing, and libc's own fork. */
#include "hazard.h"

int main(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    CHECK(pthread_mutex_lock(&lock) == 0);
    pid_t child = fork();
    if (child == 0) {
        leave_evidence();
        exit(0);
    }
    CHECK(wait_status(child) == 0);
    CHECK(pthread_mutex_unlock(&lock) == 0);
    ask_for_snapshot();
    return finish();
}
