// Most addresses and masks can be computed again in any layout.
#pragma once

#include "ir/builder.h"

// Whether the tensor comes only from ranges, constants, scalars, and loads that are made once for
// each layout already, as those of a table of tokens are.
bool can_recompute(Value tensor);

// For such a tensor. Each copy of an op goes beside the original, which is left as it is.
Value recompute_in(Arena *arena, Value tensor, Attr encoding);
