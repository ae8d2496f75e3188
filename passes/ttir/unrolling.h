// What the passes that unroll an scf.for have in common.
#pragma once

#include "dialects/ops.h"

// Whether the factor fits the type of the bounds.
bool can_unroll_by(Op loop, int64_t factor);
// Makes one loop over whole groups of iterations and one over the rest. Both count from 0 and
// compute the old induction variable, so no bound can overflow. Returns the first; null if there is
// only one group, which needs no loop.
Op unroll_by(Arena *arena, Op loop, int64_t factor);

// Whether the loop waits for loads that could all be on their way together if it were written out.
// It follows the inputs of each load, so ask only once the loop is known to be small.
bool loads_can_gather(Arena *arena, Op loop, bool stores_can_wait);
