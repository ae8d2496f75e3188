// A combiner, or the body of a tt.map_elementwise, is run by each thread alone on values of its
// own. So are the functions that it calls.
#pragma once

#include "ir/ir.h"

// Refuses what the lowering would there leave to the threads together.
bool check_scalar_regions(Arena *arena, Op module);
