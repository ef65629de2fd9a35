/* refuse_mmap FIRST LAST PROGRAM...: runs a program in whose process tree the shim's mmap calls, counted from
 * 1, fail from FIRST to LAST. Ends with the program's status, after printing how many such calls there were.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "hazard.h"

#define UNLESS_EQUAL_SKIP(field, value, skipped)                                                             \
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field)),                                \
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skipped)

static int listener, first, last;
static atomic_int calls;

static int intercept_the_shims_calls(void)
{
    struct sock_filter rules[] = {
        UNLESS_EQUAL_SKIP(nr, SYS_mmap, 5), UNLESS_EQUAL_SKIP(args[2], PROT_READ | PROT_WRITE, 3),
        UNLESS_EQUAL_SKIP(args[3], MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {COUNT(rules), rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
}

static void *answer_calls(void *unused)
{
    for (;;) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) {
            if (errno != ENOENT && errno != EINTR)
                return unused;
            continue;
        }
        int number = ++calls;
        struct seccomp_notif_resp answer = {.id = call.id};
        if (number >= first && number <= last)
            answer.error = -ENOMEM;
        else
            answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    }
}

int main(UNUSED int argc, char **argv)
{
    first = atoi(argv[1]);
    last = atoi(argv[2]);
    listener = intercept_the_shims_calls();
    skip_unless(listener >= 0, "seccomp notifications");
    start_thread(answer_calls, NULL);
    pid_t child = fork();
    if (child == 0) {
        execvp(argv[3], argv + 3);
        _exit(127);
    }
    int status = wait_status(child);
    printf("%d\n", calls);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
