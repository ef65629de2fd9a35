/* Moves a walk from one frame to its caller, by whatever means there are. Safe anywhere. */
#pragma once

#include "symbols/eh_frame.h"
#include "unwind/registers.h"
#include "unwind/stack_window.h"

struct walk {
    struct registers registers;
    struct stack_window window;
    bool is_interrupted;   /* pc is the next instruction to run, not a return address */
    bool came_by_fp;       /* the last step had no unwind data */
    bool tracks_registers; /* all of them, so packed rules are of no use */
};

enum step {
    STEP_MOVED,
    STEP_OUTERMOST,
    STEP_FAILED,
    STEP_NEEDS_REGISTER, /* a walk that tracks all registers may get further */
};

/* The frame that the walk is at, or 0 if no code can be there. */
static inline frame_t step_frame(const struct walk *walk)
{
    uintptr_t address = walk->registers.value[ARCH_PC] - !walk->is_interrupted;
    return address >= MEMORY_PAGE && address < FRAME_ADDRESS(UINT64_MAX) ? address : 0;
}

/* `*frame` is step_frame's, and is corrected if the return address turns out to follow no call. */
enum step step_to_caller(struct walk *walk, frame_t *frame);
