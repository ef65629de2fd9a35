/* Writes a profile as gzipped pprof, without its all-zero samples and what no sample refers to. */
#pragma once

#include "tools/cli/common/file.h"
#include "tools/cli/profile/profile.h"

struct blob profile_encode(const struct profile *profile);
/* Whole or not at all. "-" is standard output, unless that is a terminal. */
bool profile_write_file(const struct profile *profile, const char *path, struct error *error);
