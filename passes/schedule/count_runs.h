// Takes the slots of a ring in turn, one each time that an op runs.
#pragma once

#include "ir/ir.h"

typedef struct Turn {
  Value slot, phase; // The phase is that of the slot's mbarrier, and flips with each round.
} Turn;

// Counts through the scf.for ops that lie directly around the op, and replaces them. Their bodies
// stay the same blocks. Outside any, the op runs once.
Turn count_runs(Arena *arena, Op op, int slots, int first_phase);
// The outermost of those loops; the op itself if there is none.
Op nest_around(Op op);
