// A walk goes a row at a time, along its last dimension that has more than one element.
#include "exec/ref/walk.h"

Walk ref_dense_walk(const Shape *shape) {
  Walk walk = {.shape = *shape};
  int64_t stride = 1;
  for (int d = shape->rank - 1; d >= 0; stride *= shape->size[d--]) walk.strides[d] = stride;
  return walk;
}

AroundAxis ref_around_axis(const Shape *shape, int axis) {
  AroundAxis around = {1, shape->size[axis], 1};
  for (int d = 0; d < axis; d++) around.outer *= shape->size[d];
  for (int d = axis + 1; d < shape->rank; d++) around.inner *= shape->size[d];
  return around;
}

typedef struct {
  const Walk *walk;
  int last;
  int64_t length, stride; // of a row
  int64_t start;
  int64_t position[MAX_RANK];
} Rows;

static Rows first_row(const Walk *walk) {
  Rows rows = {.walk = walk, .length = 1, .start = walk->start};
  for (int d = 0; d < MIN(walk->shape.rank, MAX_RANK); d++) {
    if (walk->shape.size[d] == 1) continue;
    rows.last = d;
    rows.length = walk->shape.size[d];
    rows.stride = walk->strides[d];
  }
  return rows;
}

static void next_row(Rows *rows) {
  const Walk *walk = rows->walk;
  for (int d = rows->last - 1; d >= 0; d--) {
    rows->start += walk->strides[d];
    if (++rows->position[d] < walk->shape.size[d]) return;
    rows->start -= walk->strides[d] * walk->shape.size[d];
    rows->position[d] = 0;
  }
}

Tensor *ref_take(Interpreter *in, const Tensor *from, const Walk *walk) {
  Tensor *to = new_tensor(in, shape_elements(&walk->shape));
  Rows rows = first_row(walk);
  const int64_t length = rows.length;
  const int64_t stride = rows.stride;
  for (int64_t done = 0; done < to->count; done += length, next_row(&rows)) {
    const uint64_t *row = from->at + rows.start;
    const uint64_t first = *row;
    if (stride == 0) // a broadcast, which vectorizes
      for (int64_t i = 0; i < length; i++) to->at[done + i] = first;
    else
      for (int64_t i = 0; i < length; i++) to->at[done + i] = row[i * stride];
  }
  if (from->doubts) to->doubts = ref_take(in, from->doubts, walk);
  return to;
}

void ref_put(Interpreter *in, Tensor *to, const Walk *walk, const Tensor *from) {
  if (from->doubts && !to->doubts) to->doubts = filled_tensor(in, to->count, 0);
  if (to->doubts) {
    Tensor *doubts = from->doubts ? retain(from->doubts) : filled_tensor(in, from->count, 0);
    ref_put(in, to->doubts, walk, doubts);
    release(in, doubts);
  }
  Rows rows = first_row(walk);
  for (int64_t done = 0; done < from->count; done += rows.length, next_row(&rows))
    for (int64_t i = 0; i < rows.length; i++)
      to->at[rows.start + i * rows.stride] = from->at[done + i];
}
