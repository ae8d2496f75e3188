// Attributes that promise something about an op's result, such as tt.divisibility.
#pragma once

#include "ir/ir.h"

// A rewrite that removes such an op loses the promise, and one that changes its result may break
// it.
static inline bool op_has_hints(Op op) {
  return exists(op_attr(op, "tt.divisibility")) || exists(op_attr(op, "tt.contiguity")) ||
         exists(op_attr(op, "tt.constancy"));
}
