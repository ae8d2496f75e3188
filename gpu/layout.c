#include "gpu/layout.h"

#include "utils/bits.h"

#include <string.h>

void bases_push(Bases *bases, uint32_t basis) {
  if (bases->count < MAX_BASES) bases->at[bases->count++] = basis;
}

uint32_t bases_apply(const Bases *bases, uint32_t input) {
  uint32_t image = 0;
  for (int i = 0; i < bases->count; i++)
    if (input >> i & 1) image ^= bases->at[i];
  return image;
}

int bases_find(const Bases *bases, uint32_t basis) {
  for (int i = 0; i < bases->count; i++)
    if (bases->at[i] == basis) return i;
  return -1;
}

uint32_t bases_mask(const Bases *bases) {
  uint32_t mask = 0;
  FOR_EACH (basis, *bases) mask |= *basis;
  return mask;
}

int bases_rank(const Bases *bases) {
  Bases independent = {0};
  FOR_EACH (basis, *bases) {
    uint32_t rest = *basis;
    FOR_EACH (pivot, independent) rest = MIN(rest, rest ^ *pivot);
    if (rest) bases_push(&independent, rest);
  }
  return independent.count;
}

Bases bases_slice(const Bases *bases, int first, int count) {
  Bases slice = {0};
  for (int i = first; i < MIN(first + count, bases->count); i++) bases_push(&slice, bases->at[i]);
  return slice;
}

Bases bases_within(const Bases *bases, uint32_t mask) {
  Bases kept = {0};
  FOR_EACH (basis, *bases)
    if (*basis & mask) bases_push(&kept, *basis);
  return kept;
}

uint32_t bases_invert(const Bases *bases, uint32_t image) {
  uint32_t input = 0;
  for (int i = 0; i < bases->count; i++)
    if (bases->at[i] & image) input |= 1U << i;
  return input;
}

// Gaussian elimination, which keeps beside each pivot the input that gives it.
uint32_t bases_solve(const Bases *bases, uint32_t image) {
  Bases pivots = {0}, inputs = {0};
  for (int i = 0;; i++) {
    bool is_last = i == bases->count;
    uint32_t rest = is_last ? image : bases->at[i], input = is_last ? 0 : 1U << i;
    for (int j = 0; j < pivots.count; j++) {
      if ((rest ^ pivots.at[j]) > rest) continue;
      rest ^= pivots.at[j];
      input ^= inputs.at[j];
    }
    if (is_last) return input;
    if (!rest) continue;
    bases_push(&pivots, rest);
    bases_push(&inputs, input);
  }
}

Bases bases_compose(const Bases *outer, const Bases *inner) {
  Bases composed = {0};
  FOR_EACH (basis, *inner) bases_push(&composed, bases_apply(outer, *basis));
  return composed;
}

Layout layout_empty(const Shape *shape) { return layout_reshape((Layout){0}, shape); }

Layout layout_uniform(Team team) {
  Layout layout = {0};
  layout.lanes.count = LANE_BITS;
  layout.warps.count = floor_log2((uint64_t)team.warps);
  layout.blocks.count = floor_log2((uint64_t)team.blocks);
  return layout;
}

static void append_basis(Layout *layout, Axis axis, uint32_t basis) {
  if (basis || axis != AXIS_REGISTER) bases_push(&layout->axis[axis], basis);
}

void layout_append(Layout *layout, Axis axis, int dim, int bit) {
  bool inside = dim >= 0 && bit >= 0 && bit < layout->dim_bits[dim];
  append_basis(layout, axis, inside ? 1U << (layout_dim_shift(layout, dim) + bit) : 0);
}

void layout_complete(Layout *layout, int dim) {
  uint32_t missing = layout_dim_mask(layout, dim);
  for (Axis axis = 0; axis < AXIS_COUNT; axis++) missing &= ~bases_mask(&layout->axis[axis]);
  for (; missing; missing &= missing - 1) bases_push(&layout->registers, missing & -missing);
}

Shape layout_shape(const Layout *layout) {
  Shape shape = {.rank = layout->rank};
  for (int dim = 0; dim < shape.rank; dim++) shape.size[dim] = 1LL << layout->dim_bits[dim];
  return shape;
}

int layout_dim_shift(const Layout *layout, int dim) {
  int shift = 0;
  for (int inner = dim + 1; inner < layout->rank; inner++) shift += layout->dim_bits[inner];
  return shift;
}

uint32_t layout_dim_mask(const Layout *layout, int dim) {
  return (uint32_t)low_mask(layout->dim_bits[dim]) << layout_dim_shift(layout, dim);
}

int layout_coordinate(const Layout *layout, uint32_t element, int dim) {
  return (int)((element & layout_dim_mask(layout, dim)) >> layout_dim_shift(layout, dim));
}

int layout_dim_of(const Layout *layout, uint32_t basis) {
  int dim = 0;
  while (dim + 1 < layout->rank && !(basis & layout_dim_mask(layout, dim))) dim++;
  return dim;
}

static Bases bases_from(const Layout *layout, Axis first) {
  Bases joined = layout->axis[first];
  for (Axis axis = first + 1; axis < AXIS_COUNT; axis++)
    FOR_EACH (basis, layout->axis[axis]) bases_push(&joined, *basis);
  return joined;
}

Bases layout_threads(const Layout *layout) { return bases_from(layout, AXIS_LANE); }
Bases layout_team_warps(const Layout *layout) { return bases_from(layout, AXIS_WARP); }

uint32_t layout_element(const Layout *layout, int reg, int thread) {
  Bases threads = layout_threads(layout);
  return bases_apply(&layout->registers, (uint32_t)reg) | bases_apply(&threads, (uint32_t)thread);
}

int layout_register_of(const Layout *layout, uint32_t element) {
  return (int)bases_invert(&layout->registers, element);
}

uint32_t layout_copy_mask(const Layout *layout) {
  Bases threads = layout_threads(layout);
  return (uint32_t)low_mask(threads.count) & ~bases_invert(&threads, UINT32_MAX);
}

int layout_run_length(const Layout *layout, int dim) {
  uint64_t held = (uint64_t)layout_coordinate(layout, bases_mask(&layout->registers), dim);
  return (int)(~held & (held + 1)); // The lowest bit that is not held.
}

bool layout_same_threads(const Layout *a, const Layout *b) {
  Bases first = layout_threads(a), second = layout_threads(b);
  return memcmp(&first, &second, sizeof first) == 0;
}

bool layout_same_blocks(const Layout *a, const Layout *b) {
  return memcmp(&a->blocks, &b->blocks, sizeof a->blocks) == 0;
}

void cuts_fill(Cuts *cuts, int blocks) {
  while (1 << cuts->count < blocks) cuts->at[cuts->count++] = (Cut){NO_DIM};
}

Shape cuts_part(const Cuts *cuts, Shape shape) {
  FOR_EACH (cut, *cuts)
    if (cut->dim != NO_DIM && cut->dim < shape.rank)
      shape.size[cut->dim] = MAX(1, shape.size[cut->dim] / 2);
  return shape;
}

Cuts layout_cuts(const Layout *layout) {
  Cuts cuts = {0};
  FOR_EACH (basis, layout->blocks) {
    int dim = layout_dim_of(layout, *basis);
    uint32_t in_block = layout_dim_mask(layout, dim) & ~bases_mask(&layout->blocks);
    int varying = layout_coordinate(layout, in_block, dim);
    int part_bits = varying ? floor_log2((uint64_t)varying) + 1 : 0;
    int step = layout_coordinate(layout, *basis, dim) >> part_bits;
    cuts.at[cuts.count++] = (Cut){step ? dim : NO_DIM, step};
  }
  return cuts;
}

Layout layout_reshape(Layout layout, const Shape *shape) {
  layout.rank = shape->rank;
  memset(layout.dim_bits, 0, sizeof layout.dim_bits);
  for (int dim = 0; dim < shape->rank; dim++)
    layout.dim_bits[dim] = (uint8_t)floor_log2((uint64_t)shape->size[dim]);
  return layout;
}

// Moves each coordinate to the dimension `destination[dim]` of another shape.
static Layout relabel(const Layout *layout, const Shape *shape, const int *destination) {
  Layout result = layout_empty(shape);
  for (Axis axis = 0; axis < AXIS_COUNT; axis++)
    FOR_EACH (basis, layout->axis[axis]) {
      int dim = layout_dim_of(layout, *basis);
      if (!*basis) append_basis(&result, axis, 0);
      else
        layout_append(&result, axis, destination[dim],
                      floor_log2(*basis) - layout_dim_shift(layout, dim));
    }
  return result;
}

Layout layout_transpose(const Layout *layout, const int *order) {
  Shape shape = {.rank = layout->rank};
  int destination[MAX_RANK] = {0};
  for (int dim = 0; dim < shape.rank; dim++) {
    shape.size[dim] = 1LL << layout->dim_bits[order[dim]];
    destination[order[dim]] = dim;
  }
  return relabel(layout, &shape, destination);
}

Layout layout_resize(const Layout *layout, int dim, int64_t size) {
  Shape shape = layout_shape(layout);
  shape.size[dim] = size;
  int unmoved[MAX_RANK] = {0};
  for (int i = 0; i < shape.rank; i++) unmoved[i] = i;
  Layout resized = relabel(layout, &shape, unmoved);
  layout_complete(&resized, dim);
  return resized;
}

Layout layout_without(Layout layout, uint32_t element_bits) {
  layout.registers = bases_within(&layout.registers, ~element_bits);
  for (Axis axis = AXIS_LANE; axis < AXIS_COUNT; axis++)
    FOR_EACH (basis, layout.axis[axis]) *basis &= ~element_bits;
  return layout;
}
