/* Calls that change a thread's privileges or namespaces. Some fail while a process has a second thread, and
 * others would leave ours with what the host gave up. So the background thread steps aside, and comes back as
 * a copy of the calling thread. Ordinary threads; errno is kept. */
#pragma once

#include <stdbool.h>

/* Before the system call `number`, which applies to the calling thread alone. Also notices a seccomp filter.
 * Pass the result to privileges_after. */
bool privileges_before_call(long number, unsigned long first, unsigned long second, unsigned long third);
/* Before one of libc's set*id functions, which make every thread follow, and abort if they disagree. */
bool privileges_before_broadcast(void);
void privileges_after(bool has_stepped_aside);
