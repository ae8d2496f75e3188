// Two parameters may point into one array, so a load through one may not pass a store through the
// other. Where that is all that holds a loop back, the kernel can test it before the loop:
//
//   if the bytes that the loop loads lie apart from those that it stores:
//     the loop, with its loads marked as tested
//   else:
//     the loop as it was
#pragma once

#include "analysis/footprint.h"

// Builds the test before the loop, and returns it with the loads that it vouches for: those that
// the stores can be told apart from. Null if there are none.
Value build_array_test(GlobalMemory *memory, Op loop, Ops loads, Ops *tested);
// Returns the loop that runs where the test fails.
Op guard_loop(Arena *arena, Op loop, Value test, Ops tested);
