/* Names frames as one dump would. */
#pragma once

#include "symbols/symbolizer.h"

/* Valid until the next call. */
const struct symbol *naming_resolve(const frame_t *frames, size_t count);
const struct symbol *naming_symbol(frame_t frame);
