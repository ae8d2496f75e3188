// Attributes that promise something about an op's result, such as tt.divisibility.
#pragma once

#include "ir/ir.h"

// On a tt.atomic_rmw that stands for an atomic load (an `or` of zero) or an atomic store (an `exch`
// whose result is unused). It means the same without the attribute, but the `exch` then reads too.
#define ONE_WAY_ATTRIBUTE "tt.one_way"

// On a tt.load: a run that it is known to have, as analysis/runs.h describes one, but only where
// its mask is true. A load that runs ahead needs it, since indices may wrap in an iteration that
// never comes.
#define RUN_ATTRIBUTE "ttg.run"

// On a tt.load that the kernel wrote once, and that is now made for each of several layouts.
#define REPEATED_ATTRIBUTE "ttg.repeated"

// On an scf.for: what tl.range's `num_stages` and `flatten` ask for.
#define STAGES_ATTRIBUTE "tt.num_stages"
#define FLATTEN_ATTRIBUTE "tt.flatten"

// On a module whose math.exp2 gives subnormal numbers, and not zero in their place.
#define KEEP_SUBNORMALS_ATTRIBUTE "tt.keep_subnormals"

// The hint of that name about the value; null if there is none.
Attr hint_on(Value value, const char *name);

// A rewrite that removes such an op loses the promise, and one that changes its result may break
// it.
bool op_has_hints(Op op);
void drop_hints(Op op);
