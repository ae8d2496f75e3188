// Cuts each thread's registers of a dot into the fragments that its instruction takes.
#pragma once

#include "codegen/lower/lowering.h"
#include "dialects/ttg/encoding.h"

// A place in the product, by batch and then by MultiplyDim.
typedef struct Place {
  uint32_t at[DIM_K + 1];
} Place;

typedef struct Operand {
  const Layout *layout;
  const Fragment *fragment;
  MultiplyDim rows, columns;
  Values registers;
} Operand;

typedef struct Dot {
  Emitter *e;
  const MultiplyRow *row;
  Encoding result;
  Operand a, b, c;         // One that is in shared memory has no layout.
  Bases k_inside, k_steps; // The K coordinates in registers: one instruction's, and the others.
} Dot;

// One instruction's part of the result.
typedef struct Tile {
  Place place;
  Values sum;
} Tile;
typedef VEC(Tile) Tiles;

// The op's first three operands are A, B and C. They are widened to the row's types.
Dot dot_begin(Lowering *l, Op op, const MultiplyRow *row);
// The accumulator's tiles, in the order of its registers.
Tiles cut_into_tiles(const Dot *dot);
// The registers of the instruction's operand at this place.
Values fragment_words(const Dot *dot, const Operand *operand, Place place);
// The register with the scales of a tt.dot_scaled's operand 0 or 1 at this place.
Value scale_word(Lowering *l, Op op, const MultiplyRow *row, int index, Place place);
// Gives the op its result from the tiles' sums.
void dot_end(Lowering *l, Op op, const Dot *dot, Tiles tiles);
