// The pointers and the mask for a block of a strided array in global memory.
#pragma once

#include "dialects/ops.h"

typedef struct Window {
  Value base;
  Values shape, strides, offsets; // An i64 for each dimension, in elements.
  uint32_t checked_dims; // A bit for each dimension in which the block may leave the array.
  Value rows;            // If set, the coordinates in dimension 0, in place of a run.
} Window;

typedef struct WindowAccess {
  Value pointers;
  Value mask; // Null if no dimension is checked.
} WindowAccess;

// The block has the shape of `tensor`, whose last dimensions are the array's last. Either may have
// more leading dimensions, in which the block's extent is 1.
WindowAccess build_window_access(Builder *b, const Window *window, Type tensor);

// Lays a list along one dimension of `tensor`, and repeats it along the others.
Value build_spread(Builder *b, Value list, int dim, Type tensor);

// Sign-extends narrower integers, or tensors of them.
Value build_as_i64(Builder *b, Value integer);
Values build_all_as_i64(Builder *b, Values integers);

// What a load gives outside the array.
Value build_padding(Builder *b, Type type, PaddingOption padding);
