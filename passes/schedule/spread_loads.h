// Gives the small loads of a loop layouts in which they can be copied ahead with its tiles.
#pragma once

#include "passes/schedule/plan.h"

// Returns whether it changed any. The plan's loads stay the same ops.
bool spread_small_loads(const PassRun *run, const Alignments *alignments, const Plan *plan);
