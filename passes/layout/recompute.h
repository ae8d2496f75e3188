// Addresses and masks that scalars alone decide can be computed again in any layout.
#pragma once

#include "ir/builder.h"

// Whether ranges, constants and scalars are all that the tensor comes from.
bool can_recompute(Value tensor);

// For such a tensor. Each copy of an op goes beside the original, which is left as it is.
Value recompute_in(Arena *arena, Value tensor, Attr encoding);
