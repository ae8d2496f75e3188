// Where an operand of a dot comes from.
#pragma once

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

DotOperand operand_of(Op dot, int index);
Origin origin_of(const DotOperand *operand);
bool is_decoded_from_blocks(const DotOperand *operand);
// Whether it is another dot's result, after elementwise ops.
bool follows_from_dot(Value tile);
