// Finds how far down an op can move.
#pragma once

#include "ir/ir.h"

// The last op before which `op` still comes before all its uses. That may be inside a branch of an
// scf.if, but not inside a loop. Null if there is no use, or one is in another block of the region.
Op latest_place(Op op);
