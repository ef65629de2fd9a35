/* Forbids calls that its successor does not make, on pain of death, and becomes that program. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

#include "hazard.h"

#define FORBID(name)                                                                                         \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)

int main(int argc, char **argv)
{
    if (argc > 1) {
        puts("confined");
        return 0;
    }
    finish();
    fflush(stdout);
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        FORBID(getpid),
        FORBID(gettid),
        FORBID(getcwd),
        FORBID(timer_create),
        FORBID(sigaltstack),
#if __GLIBC_PREREQ(2, 34) /* Before that, libpthread sets handlers as it is loaded. */
        FORBID(rt_sigaction),
#endif
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(rules), rules}) == 0);
    return execl(argv[0], argv[0], "successor", NULL);
}
