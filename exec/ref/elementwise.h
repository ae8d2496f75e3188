// Ops that treat each element alone. A kernel makes one result from up to three operands.
#pragma once

#include "exec/ref/interpreter.h"

enum { MAX_KERNEL_OPERANDS = 3, MAX_KERNEL_RESULTS = 2 };

typedef struct Elementwise Elementwise;

typedef struct {
  const uint64_t *in[MAX_KERNEL_OPERANDS]; // those that the op lacks repeat the first
  uint64_t *out;
  int64_t count;
} Lanes;

typedef void LaneKernel(const Elementwise *plan, const Lanes *lanes);
typedef void RealKernel(const Elementwise *plan, const double *const *in, double *out, int count);

struct Elementwise {
  LaneKernel *kernels[MAX_KERNEL_RESULTS];
  RealKernel *real; // for a kernel that computes in doubles
  int operand_count;
  int from_width, last_width, to_width; // of the first and last operands, and of the first result
  DataType from, to;
  Rounding rounding;
  uint64_t immediate; // a predicate, or an element's size
};

// Fills in the kernels if it knows the op.
void ref_plan_float_op(Op op, Elementwise *plan);

// Doubles are kept in tensors, to be recycled like any other value.
typedef double __attribute__((may_alias)) Real;
static inline Real *reals(Tensor *tensor) { return (Real *)tensor->at; }

void ref_decode_floats(DataType type, const uint64_t *bits, double *values, int64_t count);
// To nearest even; only 8-bit floats saturate.
void ref_encode_floats(DataType type, const double *values, uint64_t *bits, int64_t count);
