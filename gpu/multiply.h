// The one table of multiply instructions. `accelerate-matmul` picks a row for each dot, and the
// lowering follows the row.
#pragma once

#include "gpu/layout.h"
#include "utils/scalar.h"

// Which layouts a row needs. The tensor-core values are the versionMajor of #ttg.nvidia_mma.
typedef enum MultiplyUnit {
  UNIT_THREAD = 0,    // Each thread on its own, in a blocked layout.
  UNIT_QUAD_PAIR = 1, // Volta's tensor cores.
  UNIT_WARP = 2,
  UNIT_WARP_GROUP = 3, // Hopper's wgmma. Its fragments are one warp's, for 8 columns.
  UNIT_BLOCK = 5,      // Blackwell's tcgen05, which works on buffers and so has no fragments.
} MultiplyUnit;

typedef enum MultiplyDim { DIM_NONE, DIM_M, DIM_N, DIM_K } MultiplyDim;

// The coordinate 2^bit along a dimension of the instruction's tile.
typedef struct TileBit {
  MultiplyDim dim;
  int bit;
} TileBit;

enum { MAX_FRAGMENT_BITS = 4 };

// How a warp holds one operand of one instruction. Registers end at the first DIM_NONE; a lane
// with DIM_NONE holds copies.
typedef struct Fragment {
  TileBit registers[MAX_FRAGMENT_BITS], lanes[LANE_BITS];
} Fragment;

// Each `run` elements along K share a scale. An i8 scale is an exponent.
typedef struct Scaling {
  Scalar type; // SCALAR_OTHER if there are no scales.
  int64_t run;
} Scaling;

typedef struct MultiplyRow {
  const char *instruction; // As PTX spells it; wgmma's width is the letter N.
  MultiplyUnit unit;
  Feature needs;
  Scalar a, b, accumulator;
  bool rounds_to_tf32;
  int k;
  const Fragment *a_fragment, *b_fragment, *c_fragment; // Those of e2m1 count in bytes.
  Scaling scaling;
  bool widens_to_f16; // In registers, so that the instruction runs twice for each `k`.
} MultiplyRow;

typedef struct Product {
  Scalar a, b, accumulator;
  bool allows_tf32; // Whether f32 operands may lose their low bits.
  int64_t k;
  Scaling scaling;
} Product;

// The fastest row of the unit that computes the product, after widenings that change no value.
// UNIT_THREAD has one for every product without scales on every target; the others may give null.
const MultiplyRow *multiply_row(const Target *target, MultiplyUnit unit, Product product);
// The same over the units up to a warp. The others also ask for a large enough tile.
const MultiplyRow *best_multiply_row(const Target *target, Product product);
// A row whose lanes lie as those of all the unit's rows do.
const MultiplyRow *multiply_unit_model(MultiplyUnit unit);

// The M or N of one instruction.
int row_extent(const MultiplyRow *row, MultiplyDim dim);
// How many consecutive K a thread holds for one instruction.
int row_k_width(const MultiplyRow *row);
int fragment_register_bits(const Fragment *fragment);

// Whether the tensor cores read operands from shared memory, and run beside the threads.
static inline bool has_async_dots(const Target *target) {
  return target_has(target, FEATURE_WGMMA) || target_has(target, FEATURE_TENSOR_MEMORY);
}
