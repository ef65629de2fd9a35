/* The process's environment: the settings come out of it, and two variables go in for the descendants.
 *
 * PROFSHIM_ROOT is "PID.HASH": the root's pid, and a hash of the complaints about settings that the tree has
 * already printed. The list is read and replaced directly, since hosts such as bash define their own getenv.
 */
#pragma once

/* Fills in the run's settings, paths and is_root, starts the log, and complains. May run in a hook. */
void environment_read(void);
/* Exports PROFSHIM_ROOT and the absolute PROFSHIM_DIR, where they are not so already. Ordinary thread. */
void environment_export(void);
