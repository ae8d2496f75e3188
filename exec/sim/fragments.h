// What all multiplies share. A multiply gathers its operands into row-major matrices of
// doubles, which hold every product exactly, and rounds each sum once; the ISA leaves the order and
// rounding of a tensor core's sums open. Only f64 is defined, as a chain of fused multiply-adds.
#pragma once

#include "exec/sim/reals.h"

enum { TILE = 8, WARPGROUP_M = 64 };

typedef enum { MATRIX_D, MATRIX_A, MATRIX_B, MATRIX_C } Matrix; // as the mnemonic lists the types

// Volta's m8n8k4 is four separate multiplies, each by lanes 4q to 4q + 3 and the four 16 above.
static inline bool by_quad_pairs(const Modifiers *modifiers) {
  return modifiers->k == 4 && modifiers->types[MATRIX_A].format == FLOAT_F16;
}

// Whether floats of 4 and 6 bits have a byte each, in registers and in tensor memory.
static inline bool takes_bytes(const Modifiers *modifiers) {
  return modifiers->inputs == INPUTS_F8F6F4 || modifiers->inputs == INPUTS_MXF8F6F4;
}

// The bits that then lie below the number.
static inline int padding_in_byte(const PtxType *type) { return type->bits == 4 ? 2 : 0; }

// Fills a matrix from the registers at `rows`, and returns those after them. Of a wgmma's matrix, a
// warp has 16 rows.
const uint64_t *const *fragment_gather(const Modifiers *modifiers, Matrix matrix,
                                       const uint64_t *const *rows, LaneMask lanes, double *cells);
void fragment_scatter(Step *step, LaneMask lanes, const double *sums); // into the step's results

// Each reads the low bits. A block's scale is a ue4m3 or a ue8m0.
double read_number(const PtxType *type, uint64_t bits);
double read_scale(bool is_e4m3, uint64_t bits);
uint64_t write_number(const Modifiers *modifiers, double value); // of D

void multiply_matrices(const Modifiers *modifiers, int rows, const double *a, const double *b,
                       double *sums);

bool has_whole_warp(Step *step); // false after a fault
