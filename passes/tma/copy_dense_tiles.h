// What a schedule must prepare, so that --copy-dense-tiles can give a load of pointers to TMA.
#pragma once

#include "gpu/shared_access.h"
#include "ir/ir.h"

// On a load that a producer copies, and then on its cp.async. It promises that the slot's readers
// fence before they release it, that the copy's own arrival at the slot's mbarrier comes next, and
// that the phase cannot end before the copying warps have arrived too.
#define MAY_BE_DENSE "ttng.may_be_dense"

// Whether the tt.load, copied `width` elements at a time, is worth the mark. If so, changes the
// swizzle of its slots to one that TMA has.
bool may_be_dense(Arena *arena, Op load, int width, Swizzle *swizzle);
