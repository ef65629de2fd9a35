/* Regular expressions as pprof's users write them: POSIX extended, plus (?:...), \d and a leading (?i). */
#pragma once

#include "tools/cli/common/error.h"

struct pattern;

enum pattern_reach { PATTERN_ANYWHERE, PATTERN_WHOLE };

/* NULL when `text` is not valid. */
struct pattern *pattern_new(const char *text, enum pattern_reach reach, struct error *error);
/* Takes NULL too. */
void pattern_free(struct pattern *pattern);
/* A NULL pattern matches nothing. */
bool pattern_matches(const struct pattern *pattern, const char *text);
