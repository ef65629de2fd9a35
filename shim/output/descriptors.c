#include "output/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>

#include "base/log.h"
#include "base/sys.h"

/* Linux 5.9; the same on every architecture, and missing from old headers. */
enum { DESCRIPTORS_SYS_CLOSE_RANGE = 436, DESCRIPTORS_CLOSE_RANGE_UNSHARE = 2 };

static void descriptors_close_listed(long listing)
{
    _Alignas(struct dirent64) char entries[2048] = {0};
    for (long size; (size = sys_call(SYS_getdents64, listing, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            const char *digit = ((struct dirent64 *)(entries + at))->d_name;
            long fd = *digit == '.' ? listing : 0;
            for (; *digit >= '0' && *digit <= '9'; digit++)
                fd = fd * 10 + (*digit - '0');
            if (fd != listing)
                sys_call(SYS_close, fd);
        }
    }
    sys_call(SYS_close, listing);
}

/* Older kernels can only copy the table, and the copies would keep the host's pipes open. */
static bool descriptors_copy_and_empty(void)
{
    static const char listing_path[] = "/proc/thread-self/fd";
    if (sys_call(SYS_faccessat, AT_FDCWD, listing_path, R_OK) != 0 || sys_call(SYS_unshare, CLONE_FILES) != 0)
        return false;
    /* This leaves a number for the listing even if the table is full. */
    sys_call(SYS_close, 0);
    descriptors_close_listed(sys_call(SYS_openat, AT_FDCWD, listing_path, O_RDONLY | O_DIRECTORY));
    return true;
}

bool descriptors_make_private(void)
{
    if (sys_call(DESCRIPTORS_SYS_CLOSE_RANGE, 0, ~0U, DESCRIPTORS_CLOSE_RANGE_UNSHARE) != 0 &&
        !descriptors_copy_and_empty())
        return false;
    log_note_private_descriptors();
    return true;
}
