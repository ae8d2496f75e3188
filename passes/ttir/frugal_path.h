// A kernel gets the registers and shared memory of its most demanding path, however rarely it runs.
#pragma once

#include "ir/ir.h"

// Trades the speed of the block's loops for registers, shared memory and code.
void make_frugal(Arena *arena, Block rare);
