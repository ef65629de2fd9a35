/* Names the stubs through which a module calls other modules: "malloc@plt". They have no symbols, and share
 * one unwind entry, so each is known by the slot that it jumps through. */
#pragma once

#include "symbols/symbol_table.h"

/* `dynamic` is the image's table of exported and imported symbols. */
void plt_name(struct image *image, const struct symbol_table *dynamic, const struct queries *queries);
