// A load may not pass a store that could write what it reads, and two parameters may point into one
// array. Where only run-time values decide that, the kernel can test them before the loop:
//
//   if no store of the loop touches what a later iteration loads:
//     the loop, with its loads marked as tested
//   else:
//     the loop as it was
#pragma once

#include "passes/schedule/running_ahead.h"

// Whether a test could clear the load of every write that it might miss. `pairs` counts the pairs
// of a load and a write that the loop's test has so far, of which it takes only so many.
bool can_be_tested(const Hazards *hazards, Op load, int *pairs);
// Builds that test before the loop, for loads that can be tested.
Value build_array_test(const Hazards *hazards, Ops loads);
// Returns the loop that runs where the test fails.
Op guard_loop(Arena *arena, Op loop, Value test, Ops tested);
