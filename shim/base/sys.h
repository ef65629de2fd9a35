/* Raw system calls, safe anywhere: they bypass our own hooks, leave errno alone and are no cancellation
 * points. sys_call(SYS_read, fd, buffer, size) returns the result, or the negated error number. */
#pragma once

#include <stdbool.h>
#include <sys/syscall.h>

#include "arch_syscall.h"

#define sys_call(...) SYS_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_CALL_PADDED(number, a, b, c, d, e, f, ...)                                                       \
    arch_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* Calls that old headers lack. Since Linux 5.1 new ones have the same number on every architecture. */
enum {
    SYS_NEW_PIDFD_OPEN = 434,
    SYS_NEW_CLOSE_RANGE = 436,
    SYS_NEW_PIDFD_GETFD = 438,
    SYS_NEW_LANDLOCK_RESTRICT_SELF = 446,
    SYS_NEW_FUTEX_WAITV = 449,
};
enum { SYS_CLOSE_RANGE_UNSHARE = 2 };

/* For calls such as mmap, whose good results may look negative. */
static inline bool sys_failed(long result)
{
    return (unsigned long)result > -4096UL;
}
