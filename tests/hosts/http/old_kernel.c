/* http_old_kernel COMMAND...: runs it where no thread can have a descriptor table of its own, as in a
 * container on Linux before 5.9. */
#include <errno.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "service.h"

enum { NUMBER_OF_CLOSE_RANGE = 436 };

int main(int count, char **arguments)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NUMBER_OF_CLOSE_RANGE, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_unshare, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(count > 1);
    install_filter(filter, sizeof filter / sizeof filter[0]);
    return execvp(arguments[1], arguments + 1);
}
