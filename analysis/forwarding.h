// Where control flow sends values, for scf and cf alike.
#pragma once

#include "ir/ir.h"

// A loop sends a value both to the next iteration and to its result; others to one place.
typedef struct Destinations {
  int count;
  Value at[2];
} Destinations;

// For each operand, the block arguments and results that it becomes. Empty if the op itself
// consumes it, and for calls and returns.
const Destinations *forwarded_to(Arena *arena, Op op);
