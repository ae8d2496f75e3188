// Ops that follow one another in a block.
#pragma once

#include "ir/ir.h"

// Both are included, and null if it is empty.
typedef struct Stretch {
  Op first, last;
} Stretch;

// Takes in an op of the same block, and those between.
void stretch_widen(Stretch *stretch, Op op);

// From the first to the last op of the block that uses the value, itself or in its regions.
Stretch uses_in(Value value, Block block);
// The same for the ops that come after `op` in its block.
Stretch uses_after(Value value, Op op);
