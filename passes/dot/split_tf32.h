// An f32 dot at nearly full precision from three tf32 dots.
#pragma once

#include "gpu/multiply.h"
#include "ir/builder.h"

// tf32x3, or the coarser bf16x3, on f32 operands.
bool asks_for_three_dots(Op dot);
// What the dot asks of an instruction, given that it may be split.
Product product_after_split(Op dot);

typedef struct Tf32Parts {
  Value high, low;
} Tf32Parts;
Tf32Parts split_tf32(Builder *b, Value x);

// left * right + sum, with the attributes of `dot`.
Value build_three_dots(Builder *b, Op dot, Tf32Parts left, Tf32Parts right, Value sum);
