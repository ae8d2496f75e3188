// An f32 dot at nearly full precision from three tf32 dots.
#pragma once

#include "utils/ir.h"
#include "utils/target.h"

// tf32x3, or the coarser bf16x3, on f32 operands.
bool asks_for_three_dots(Op dot);
// Whether it asks and the target has tf32.
bool splits_into_tf32(Op dot, const Target *target);
// Replaces the dot.
void split_into_tf32(Arena *arena, Op dot);
