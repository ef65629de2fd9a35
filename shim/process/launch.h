/* Starting another program, by exec or by spawn. Safe anywhere, a vfork child included. */
#pragma once

#include <stdbool.h>

/* What has to be undone if this process goes on. */
struct launch {
    bool has_ended_run;
    bool has_revealed_mask;
    bool has_revealed_disposition;
};

/* Puts SIGPROF as the host set it, for the new program to inherit. */
struct launch launch_before_spawn(void);
/* The same, after the last dump if the target can be run. The target is named as for execveat, where an empty
 * path means `directory` itself; `searches` looks for it in PATH, as execvp does. */
struct launch launch_before_exec(int directory, const char *path, bool searches);
/* Keeps errno. */
void launch_after(struct launch launch);
