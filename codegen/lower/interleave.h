// Spreads what comes just before a dot among the dot's steps along K.
#pragma once

#include "codegen/lower/lowering.h"

// Call it before the first step and after each.
void end_step(Lowering *l, Ops *steps);

typedef enum CopyPlace { COPIES_AMONG_EARLY_STEPS, COPIES_BEFORE_LAST_STEP } CopyPlace;
void interleave_with_steps(Lowering *l, Ops steps, CopyPlace copy_place);
// Moves the work on the operands of a dot's first step ahead of the wait for its tiles.
void prepare_before_wait(Lowering *l, Op step);

// For staggered loops, where the time between two barriers counts.

// Makes the barrier before a dot the last thing before its first multiply, and puts the copies that
// follow that barrier among the steps. `fence` ends the work on the dot's operands.
void start_turn_at(Lowering *l, Op fence, Ops steps);
// Moves the copies that come just before a wait to the end of the block, where ptxas can mix them
// with the work that the wait lets start.
void delay_copies_before(Lowering *l, Op wait);
