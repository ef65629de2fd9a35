/* Names addresses inside one module, from the cheapest source that knows them. */
#pragma once

#include "symbols/module_info.h"
#include "symbols/query.h"

/* Gives every query a name, unless memory runs out. The module may be unloaded before or meanwhile. `work` is
 * borrowed. */
void module_names_find(const struct module_info *info, const struct queries *queries,
                       struct mapped_file *work);
/* The first step alone: what the loaded segments know, be they in memory or in a file. */
void module_names_from_image(struct image *image, const struct queries *queries);
