/* Installs a filter that kills it for any system call that it does not make itself, then carries on. The
 * argument says how: prctl, seccomp, or threads (a filter for all threads at once, with a second running). */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <stddef.h>
#include <sys/prctl.h>

#include "hazard.h"

#define ALLOW(name)                                                                                          \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static sem_t started, confined, worked;

static void work_confined(void)
{
    for (int i = 0; i < 100; i++)
        churn();
    free(allocate(EVIDENCE_BYTES));
    spin_ms(30);
}

static void *work_beside(void *unused)
{
    churn();
    sem_post(&started);
    CHECK(sem_wait(&confined) == 0);
    work_confined();
    sem_post(&worked);
    sem_wait(&confined);
    return unused;
}

static void confine(const char *how)
{
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                  ALLOW(write),
                                  ALLOW(brk),
                                  ALLOW(mmap),
                                  ALLOW(munmap),
                                  ALLOW(mprotect),
                                  ALLOW(madvise),
                                  ALLOW(futex),
                                  ALLOW(clock_gettime),
                                  ALLOW(clock_nanosleep),
                                  ALLOW(nanosleep),
                                  ALLOW(exit_group),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    struct sock_fprog filter = {COUNT(rules), rules};
    int flags = strcmp(how, "threads") == 0 ? SECCOMP_FILTER_FLAG_TSYNC : 0;
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (strcmp(how, "prctl") == 0)
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    else
        CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter) == 0);
}

int main(UNUSED int argc, char **argv)
{
    bool threads = strcmp(argv[1], "threads") == 0;
    /* libseccomp asks what the kernel supports with calls that install nothing. */
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) == -1);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) == -1);
    finish();
    if (threads) {
        start_thread(work_beside, NULL);
        CHECK(sem_wait(&started) == 0);
    }
    confine(argv[1]);
    sem_post(&confined);
    work_confined();
    CHECK(usleep(150000) == 0);
    CHECK(!threads || sem_wait(&worked) == 0);
    return 0;
}
