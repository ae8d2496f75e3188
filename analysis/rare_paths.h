// A fast path has a general one behind it, in the else region of an scf.if. Costs leave that out.
#pragma once

#include "ir/ir.h"

// Says that the condition nearly always holds. The mark is on the op that computes it, which
// outlives the rebuilding of an scf.if.
void mark_likely(Value condition);
bool is_rare_region(Op op, int region);
// Whether the op is in such a region.
bool runs_rarely(Op op);
