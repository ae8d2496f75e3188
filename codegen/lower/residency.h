// How many blocks ptxas is told to leave registers for.
#pragma once

#include "codegen/lower/lowering.h"

// For the function that has just been lowered, whose code it may reorder. 0 leaves it to ptxas.
int settle_resident_blocks(Lowering *l, Op function);
