// How far up its block a load can move, with the arithmetic that its address needs.
#pragma once

#include "analysis/footprint.h"

// The ops before which the load could start, nearest first: the one after each op at which the
// threads meet, and the earliest of all. It passes no loop, no branch and no copy.
Ops earlier_starts(GlobalMemory *memory, Op load);
// The earliest op that keeps the load from starting, but not its address from being known. It is
// null if there is none since the last loop.
Op first_wait_before(Arena *arena, Op load);
// The load must not need `start` itself.
void start_before(Arena *arena, Op load, Op start);

// A tt.dot, or a wgmma.
bool is_multiply(Op op);
// Whether it has one inside it.
bool multiplies(Arena *arena, Op holder);
// Whether the op is mere arithmetic.
bool moves_with_load(Op op);
// Whether the op, or one inside it, orders loads or writes what the load may read.
bool holds_load_back(GlobalMemory *memory, Op load, Op op);
