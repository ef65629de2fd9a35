/* Takes one profile out of a bundle: a zip file with entries named pprof/KIND. */
#pragma once

#include "tools/cli/common/file.h"

bool bundle_entry_recognizes(struct blob data);
/* On failure there is nothing to free, and the error has no name yet. */
bool bundle_entry_read(struct blob bundle, const char *kind, struct blob *entry, struct error *error);
