// One view of either operand of a tt.dot_scaled or a ttng.tc_gen5_mma_scaled, so that code about it
// is written once.
#pragma once

#include "dialects/ops.h"

// Both ops take A, B and the accumulator, in that order. Any scales follow.
enum { DOT_ACCUMULATOR = 2, DOT_FIRST_SCALES };
static inline bool is_dot(Op op) {
  return op_kind(op) == OP_TT_DOT || op_kind(op) == OP_TT_DOT_SCALED;
}

static inline Value dot_addend(Op dot) { return op_operand(dot, DOT_ACCUMULATOR); }

typedef struct ScaledOperand {
  Value stored, scale; // The scale may be null.
  ScaledFormat format;
  int k_dim, outer_dim; // The outer dimension is M or N.
  int packed_dim;       // Along which a byte holds two elements; -1 if it holds one.
  Shape shape;          // In elements.
} ScaledOperand;

// `index` is 0 for a and 1 for b. The operand has at least two dimensions.
ScaledOperand scaled_operand(Op dot, int index);

// The same with its elements in a buffer, whose layout says along which dimension they are packed.
ScaledOperand scaled_operand_in(Op dot, int index, Value buffer);

enum { EXPONENT_OF_ONE = 127 }; // As an i8 scale.

// How many elements along K share one of the operand's scales.
int64_t scale_run(const ScaledOperand *operand);

// The float type with this format's bits; SCALAR_OTHER for those narrower than a byte.
Scalar scaled_format_scalar(ScaledFormat format);
