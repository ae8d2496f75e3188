// What --copy-dense-tiles and --store-dense-tiles share: an access through pointers, seen as a tile
// that TMA could move.
#pragma once

#include "ir/rewrite.h"

// TUNING: not measured. Four warps move a smaller tile with one instruction each.
enum { LEAST_DENSE_BYTES = 2048 };

typedef struct DenseTile {
  Value corner, pitch; // The pitch is null if the pointers are the same along a dimension.
  Value is_dense;      // And nowhere masked.
} DenseTile;

// The mask may be null. See affine.h for `follows_loops`.
bool could_be_dense(Arena *arena, Value pointers, Value mask, bool follows_loops);
// For an access that could be without following loops. Its rows are to run `along` a dimension.
DenseTile build_dense_tile(Builder *b, Value pointers, Value mask, int along);

// The scf.for ops around `op` in which the tile's pitch does not change, from the innermost. Moves
// the pitch out of them.
Ops loops_with_one_pitch(Arena *arena, Op op, const DenseTile *tile);

// An scf.if on whether the map was found and the tile is dense, and the ends of its branches.
typedef struct TileChoice {
  Builder dense, otherwise;
  Value descriptor; // In the first.
} TileChoice;
TileChoice build_tile_choice(Builder *b, const DenseTile *tile, Value map, Type descriptor);

Value build_equals(Builder *b, Value x, int64_t number);
