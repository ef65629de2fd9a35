/* One entry of a recorded stack. Stacks are arrays of these, leaf first.
 *
 * The low 48 bits are an address inside the instruction that was running or calling: a return address has
 * already had 1 subtracted. The high 16 bits belong to symbols/modules.h, which uses them to tell apart
 * modules that were loaded at the same address one after the other. */
#pragma once

#include <stdint.h>

typedef uint64_t frame_t;

#define FRAME_ADDRESS_BITS 48
#define FRAME_ADDRESS(frame) ((frame) & (((frame_t)1 << FRAME_ADDRESS_BITS) - 1))

/* Made-up frames. No code lives this low, and each value is the frame's address in a profile. */
enum {
    FRAME_TRUNCATED = 1, /* [truncated]: the stack was deeper than PROFSHIM_STACK_DEPTH */
    FRAME_UNWIND_FAILED, /* [unwind failed]: the callers are unknown */
    FRAME_OVERFLOW,      /* [overflow]: the tables were full */
    FRAME_UNSAMPLED,     /* [unsampled]: CPU time that no tick saw */
    FRAME_LOST,          /* [lost]: an event whose stack could not be taken */
    FRAME_MADE_UP_END
};
