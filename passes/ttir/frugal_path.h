// A kernel gets the registers and shared memory of its most demanding path, however rarely it runs.
#pragma once

#include "ir/builder.h"
#include "utils/map.h"

// Trades the speed of the block's loops for registers, shared memory and code. `narrow` has the
// loads that only the fast path makes wide.
void make_frugal(Arena *arena, Block rare, const Map *narrow);

// Moves `general`, which gives the `results`, into the frugal branch of a new scf.if. The caller
// fills the other, which `is_likely` chooses, and ends it with its own results.
Builder build_fast_path_before(Arena *arena, Op general, Values results, Value is_likely);
