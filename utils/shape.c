#include "utils/shape.h"

#include "utils/bits.h"

int64_t shape_elements(const Shape *shape) {
  int64_t count = 1;
  for (int dim = 0; dim < shape->rank; dim++)
    if (__builtin_mul_overflow(count, shape->size[dim], &count)) return INT64_MAX;
  return count;
}

bool shape_equal(const Shape *a, const Shape *b) {
  if (a->rank != b->rank) return false;
  for (int dim = 0; dim < a->rank; dim++)
    if (a->size[dim] != b->size[dim]) return false;
  return true;
}

Shape shape_insert(Shape shape, int dim, int64_t size) {
  shape.rank = MIN(shape.rank + 1, MAX_RANK);
  for (int i = shape.rank - 1; i > dim; i--) shape.size[i] = shape.size[i - 1];
  if (dim < shape.rank) shape.size[dim] = size;
  return shape;
}

Shape shape_remove(Shape shape, int dim) {
  shape.rank--;
  for (int i = dim; i < shape.rank; i++) shape.size[i] = shape.size[i + 1];
  return shape;
}

static Shape squeezed(Shape shape) {
  for (int dim = shape.rank - 2; dim >= 0; dim--)
    if (shape.size[dim] == 1) shape = shape_remove(shape, dim);
  return shape;
}

bool shapes_have_same_rows(Shape a, Shape b) {
  a = squeezed(a);
  b = squeezed(b);
  return shape_equal(&a, &b);
}
