// How --accelerate-matmul will compute one dot.
#pragma once

#include "gpu/multiply.h"
#include "ir/types.h"

typedef struct DotOperand {
  Value tile;
  bool transposed; // Whether the operand is the transpose of the tile.
  int k_dim;       // Of the tile.
  // Whether wgmma reads it from shared memory, and which way its rows then run.
  bool in_panels, panels_along_k;
  bool is_padded; // Whether its pairs of e2m1 take the room of two bytes there.
} DotOperand;

typedef struct Origin {
  Value tile; // Before any casts, scales and transposes; null if it is not loaded.
  bool along_k;
  int k_dim;
  bool in_pairs; // Whether a byte holds two elements along K.
} Origin;

Origin origin_of(const DotOperand *operand);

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
// Whether it is another dot's result, after elementwise ops.
bool follows_from_dot(Value tile);
