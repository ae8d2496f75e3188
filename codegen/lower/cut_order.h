// Orders what a staggered loop computes between two dots.
#pragma once

#include "codegen/emit/emit.h"

// Call it when the second dot has been emitted. `fence` ends the work on that dot's operands.
void order_cut(Emitter *e, Op fence);
