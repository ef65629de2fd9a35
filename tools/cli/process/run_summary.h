/* What `profshim run` prints on stderr when its program has ended. */
#pragma once

#include "tools/cli/process/child.h"
#include "tools/cli/process/lineage.h"

void run_summary_print(struct lineage *lineage, const struct child *child);
