// How --accelerate-matmul will compute one dot.
#pragma once

#include "gpu/multiply.h"
#include "passes/dot/dot_operand.h"

typedef struct DotPlan {
  const MultiplyRow *row;
  Attr encoding;
  int k_width;      // Of both operands' layouts.
  bool transposed;  // Whether to compute the transposed product, with the operands exchanged.
  bool widens_late; // In the lowering, so that the operands take less shared memory.
  DotOperand operands[2];
} DotPlan;

// `chained` says that results of dots become operands of others.
DotPlan plan_dot(Op dot, const Target *target, bool chained);
// The row is null if the target has no instruction for the tt.dot_scaled.
DotPlan plan_scaled_dot(Op dot, const Target *target, bool chained);
