// Spreads what comes just before a dot among the dot's steps along K.
#pragma once

#include "passes/lower/lowering.h"

// Call it before the first step and after each.
void end_step(Lowering *l, Ops *steps);

typedef enum CopyPlace { COPIES_AMONG_EARLY_STEPS, COPIES_BEFORE_LAST_STEP } CopyPlace;
void interleave_with_steps(Lowering *l, Ops steps, CopyPlace copy_place);
