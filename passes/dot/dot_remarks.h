// What --remarks says about a dot.
#pragma once

#include "gpu/multiply.h"
#include "ir/types.h"

// Names the instruction that the dot will get, and says why if there is a faster one.
void remark_on_dot(Arena *arena, Op dot, const MultiplyRow *row, const Target *target);
