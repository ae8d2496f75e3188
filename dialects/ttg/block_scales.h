// A tt.dot_scaled as the multiply table sees it, and the layouts in which mma.sync takes it.
#pragma once

#include "dialects/tt/scaled_dot.h"
#include "gpu/multiply.h"

// The row of the unit that applies the dot's scales; null if there is none. An operand without
// scales is given ones.
const MultiplyRow *scaled_row(Op dot, const Target *target, MultiplyUnit unit);

// The same for tcgen05, if the dot also has the shape for it.
const MultiplyRow *block_scaled_row(Op dot, const Target *target);

// The kWidth of an operand's stored bytes. Each thread must hold the same K of both operands.
int scaled_k_width(Op dot, int index, const MultiplyRow *row);
// Where the scales of operand 0 or 1 must be, if the operand has this type.
Layout scale_layout(Type operand, int index, Type scales);
// Whether the dot can be lowered to mma.sync in the layouts that it has.
bool is_laid_out_for_warps(Op dot, const Target *target);
