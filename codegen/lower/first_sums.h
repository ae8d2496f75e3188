// What a loop's carried values start as, where they are the zeroed sums of wgmmas.
#pragma once

#include "codegen/lower/lowering.h"

// The carried values with which an scf.for's body is entered.
Values emit_entering_values(Lowering *l, Op loop);
// Its carried results if it has no trips, for a block that only that case reaches.
Values emit_skipping_values(Lowering *l, Op loop, Values entering);
