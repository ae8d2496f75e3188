// Strided copies, by which every op that only moves elements is done.
#pragma once

#include "exec/ref/interpreter.h"

// Visits the elements of `shape` in row-major order; the one at (i, j, ...) is at word
// start + i * strides[0] + j * strides[1] + ... of some other tensor.
typedef struct {
  int64_t start;
  Shape shape;
  int64_t strides[MAX_RANK];
} Walk;

// Over a tensor of this shape, in order.
Walk ref_dense_walk(const Shape *shape);

// Over `rows` runs of `run` adjacent elements, which begin at start, start + step, and so on.
static inline Walk run_walk(int64_t start, int64_t rows, int64_t step, int64_t run) {
  return (Walk){start, {2, {rows, run}}, {step, 1}};
}

// A new tensor of the elements that the walk visits in `from`.
Tensor *ref_take(Interpreter *in, const Tensor *from, const Walk *walk);
// The reverse: writes the elements of `from`, in order, where the walk visits `to`.
void ref_put(Interpreter *in, Tensor *to, const Walk *walk, const Tensor *from);

// A shape seen as outer x size x inner, around one axis.
typedef struct {
  int64_t outer, size, inner;
} AroundAxis;

AroundAxis ref_around_axis(const Shape *shape, int axis);

// Where in its source a gather finds element `i` of its result; -1 if the index is out of range.
static inline int64_t ref_gathered_element(const AroundAxis *source, const Tensor *indices,
                                           int64_t i) {
  if (indices->at[i] >= (uint64_t)source->size) return -1;
  int64_t slab = i / (indices->count / source->outer);
  return (slab * source->size + (int64_t)indices->at[i]) * source->inner + i % source->inner;
}
