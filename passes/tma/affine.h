// Tensors that rise evenly along each dimension, as the addresses of a dense tile do:
//
//   a + ((first + arange(0, 64)) % m)[:, None] * k + arange(0, 32)[None, :]
//
// starts at `a + first * k`, and has the steps `k` and 1, if `first + 63 < m` and no offset wraps.
// Which tensors have such a form is proved. Whether it holds at run time is left to a few scalars.
#pragma once

#include "ir/rewrite.h"

enum { AFFINE_RANK = 2 };

typedef struct Affine {
  Value origin;
  Value steps[AFFINE_RANK]; // Null for 0. Those of pointers are i64, and count elements.
} Affine;

// A comparison counts as true throughout, so a mask has a form too. `follows_loops` admits what
// carry_all_as_scalars would first have to rewrite.
bool is_affine(Arena *arena, Value tensor, bool follows_loops);

typedef struct AffineBuilder {
  Builder *b;
  Value holds; // An i1 that is true only if all the forms built so far are right.
  Map forms;
} AffineBuilder;

AffineBuilder affine_builder(Builder *b);
// The tensor must be affine without following loops.
Affine build_affine(AffineBuilder *builder, Value tensor);
void affine_require(AffineBuilder *builder, Value condition);
