// Whether two halves of a block's warps should take turns at a loop's dots, and where to cut it.
#pragma once

#include "passes/schedule/schedule.h"

// The parts of a trip: the cut lies between two dots, the first of which feeds the second.
typedef enum Phase {
  PHASE_BEFORE, // Up to the first dot's start.
  PHASE_CUT,    // From the wait for it to the second dot's operands. This is the other partition.
  PHASE_AFTER,
} Phase;

typedef struct Turns {
  Op first, second; // Null if the warps are better off in step.
  Ops dots;
  Ops reads;     // Of other tiles that the cut needs, such as a bias. They go under the first dot.
  Phase *phases; // For each of the ring's buffers, the one in which its last read ends.
  bool *is_read; // For each, whether by one of `reads`.
} Turns;

// Takes a loop whose stages are written, and its one ring.
Turns choose_turns(const PassRun *run, Op loop, const Ring *ring);
