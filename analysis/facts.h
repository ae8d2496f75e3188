// What is known about the elements of one integer or pointer tensor, and how operations change it.
// Nothing here knows MLIR. A scalar is a tensor of one element, and a pointer is a 64-bit integer.
//
// Dimensions are powers of two, so an element's row-major index is a string of bits. The main fact
// is a stride for some of those bits: setting the bit always adds that much, modulo 2^width.
// Contiguity is the strides 1, 2, 4, ... and constancy is strides of zero.
//
// Facts hold for negative numbers and wrap-around: nothing is assumed.
#pragma once

#include "ir/types.h"

typedef struct Facts {
  int width, index_bits;
  uint32_t known;                  // The index bits that have a stride.
  int64_t stride[MAX_TENSOR_BITS]; // Sign-extended.
  int zeros;        // Low bits that are zero in every element whose index has no `known` bit set.
  int64_t min, max; // As signed numbers.
  // The zeros rest on a hint that may mean only some elements. They widen accesses, as the hint is
  // there to, but never decide a value.
  bool has_vague_zeros;

  // Not a fact but a guess, to choose layouts by: index bits that move the value only a little.
  uint32_t near;
} Facts;

// Sources

Facts facts_unknown(int width, int index_bits);
Facts facts_constant(int width, int index_bits, int64_t value);
// start, start + 1, ... as 32-bit integers.
Facts facts_range(int index_bits, int64_t start);
// A scalar from `min` to `max`.
Facts facts_between(int width, int64_t min, int64_t max);
// The variable of a loop that counts up from `lower` while below `upper`.
Facts facts_counter(const Facts *lower, const Facts *upper, const Facts *step);

// Reading

static inline bool facts_are_constant(const Facts *x) { return x->min == x->max; }
uint32_t facts_constant_bits(const Facts *x);
// Low bits that are zero in every element whose index has none of the bits `fixed` set.
int facts_zeros(const Facts *x, uint32_t fixed);
static inline int facts_sure_zeros(const Facts *x) {
  return x->has_vague_zeros ? 0 : facts_zeros(x, 0);
}
// How many index bits, from `first` up and at most `limit`, have the strides step, 2 * step, ...
int facts_run_bits(const Facts *x, int first, int limit, int64_t step);
// The index bits that never take x across a multiple of y. None has a negative stride.
uint32_t facts_bits_between_multiples(const Facts *x, const Facts *y);
// What setting these index bits adds. Each must have a stride.
int64_t facts_offset(const Facts *x, uint32_t bits);
bool facts_equal(const Facts *a, const Facts *b);

// Moving elements. Bit i of the new index is bit source[i] of the old; -1 repeats elements.
Facts facts_rearrange(const Facts *x, int index_bits, const int *source);
// Each records what is known by other means.
void facts_narrow(Facts *x, int64_t min, int64_t max);
void facts_set_stride(Facts *x, int bit, int64_t stride);
// What holds for a value that is either all of `a` or all of `b`.
Facts facts_either(const Facts *a, const Facts *b);

// Arithmetic. Operands have the same width and index bits.

typedef enum IntOp {
  INT_ADD,
  INT_SUB,
  INT_MUL,
  INT_DIV_SIGNED,
  INT_DIV_UNSIGNED,
  INT_REM_SIGNED,
  INT_REM_UNSIGNED,
  INT_AND,
  INT_OR,
  INT_XOR,
  INT_SHIFT_LEFT,
  INT_SHIFT_RIGHT_SIGNED,
  INT_SHIFT_RIGHT_UNSIGNED,
  INT_MIN_SIGNED,
  INT_MIN_UNSIGNED,
  INT_MAX_SIGNED,
  INT_MAX_UNSIGNED,
  INT_OP_COUNT,
} IntOp;

Facts facts_binary(IntOp op, const Facts *x, const Facts *y);
// Of x < y, and equally of x >= y.
Facts facts_less(const Facts *x, const Facts *y, bool is_signed);
// Of x <= y, and equally of x > y.
Facts facts_at_most(const Facts *x, const Facts *y, bool is_signed);
// A choice that does not depend on the index bits `condition_constant_bits`.
Facts facts_select(uint32_t condition_constant_bits, const Facts *a, const Facts *b);
// Extends or truncates.
Facts facts_resize(const Facts *x, int width, bool is_signed);
// Any function of each element, which does not depend on the index bits `constant_bits`.
Facts facts_opaque(int width, int index_bits, uint32_t constant_bits);
