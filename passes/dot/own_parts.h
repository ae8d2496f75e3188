// Lets each block of a cluster load what its part of a dot needs, and store what it has computed.
#pragma once

#include "passes/dot/dot_plan.h"

// Divides the operand's load among the blocks as the plan's result is, unless it has other users.
void load_own_parts(Arena *arena, const DotPlan *plan, int index);
// The same for the stores that the result reaches through elementwise ops and control flow.
void store_own_parts(Arena *arena, const DotPlan *plan, Op dot);
