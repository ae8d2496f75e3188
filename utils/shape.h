// The sizes of a tensor's dimensions.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A tensor has at most 2^MAX_TENSOR_BITS elements.
enum { MAX_RANK = 24, MAX_TENSOR_BITS = 24 };

typedef struct Shape {
  int rank;
  int64_t size[MAX_RANK];
} Shape;

int64_t shape_elements(const Shape *shape);
bool shape_equal(const Shape *a, const Shape *b);
Shape shape_insert(Shape shape, int dim, int64_t size);
Shape shape_remove(Shape shape, int dim);
// Whether both have the same rows in the same order, and differ only by dimensions of extent 1.
bool shapes_have_same_rows(Shape a, Shape b);
