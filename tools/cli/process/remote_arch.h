/* What `stacks` has to know of the architecture. */
#pragma once

#include <libunwind.h>

#include "tools/cli/process/remote_walk.h"

/* The value of a libunwind register, if it is one of the two in `start`. */
bool remote_arch_register(const struct remote_start *start, unw_regnum_t number, unw_word_t *value);

/* The kernel restarts most calls after a ptrace stop, but ends a few with EINTR. This has it restart those
 * too, where they have no time-out that would start over. The calling thread holds `thread` stopped. */
void remote_arch_resume_wait(pid_t thread);
