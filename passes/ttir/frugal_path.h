// A kernel gets the registers and shared memory of its most demanding path, however rarely it runs.
#pragma once

#include "ir/ir.h"
#include "utils/map.h"

// Trades the speed of the block's loops for registers, shared memory and code. `narrow` has the
// loads that only the fast path makes wide.
void make_frugal(Arena *arena, Block rare, const Map *narrow);
