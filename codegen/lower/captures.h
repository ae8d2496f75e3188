// How the operands of a ttg.warp_specialize get from the default warps to its partitions.
#pragma once

#include "codegen/lower/lowering.h"

// A barrier of the whole block must stand between the two.
void send_captures(Lowering *l, Op fork);
// Gives the arguments of one of the fork's partitions, carried.
Values receive_captures(Lowering *l, Op fork, Block partition);
