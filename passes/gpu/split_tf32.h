// An f32 dot at nearly full precision from three tf32 dots.
#pragma once

#include "utils/ir.h"
#include "utils/target.h"

// Whether the dot asks for this (tf32x3, or the coarser bf16x3) and the target has tf32.
bool splits_into_tf32(Op dot, const Target *target);
// Replaces the dot.
void split_into_tf32(Arena *arena, Op dot);
