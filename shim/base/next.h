/* Finds functions in the loaded modules by reading their dynamic symbol tables.
 *
 * Unlike dlsym this allocates nothing, takes no lock and leaves dlerror alone, so it works inside the very
 * first malloc. It must not race with dlclose: use it at start-up, or where there is no other way. */
#pragma once

/* The definition that the host would get without the shim in between, or NULL.
 * A NULL `version` means the default one. */
void *next_find(const char *name, const char *version);
/* The definition that the host's own calls reach: ours, or one that comes before ours. */
void *next_find_first(const char *name);
/* `name` as defined by the first module, other than the shim, that also defines `companion`. */
void *next_find_beside(const char *name, const char *companion);
/* The path of the first module that defines `name`; empty for the main program, NULL for none. */
const char *next_first_provider(const char *name);
