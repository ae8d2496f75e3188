// How a descriptor of wgmma or tcgen05 names an operand in shared memory. The hardware reads core
// matrices of 8 rows, each 16 bytes long or as long as the swizzle is wide, and finds the next by
// two strides.
#pragma once

#include "gpu/shared_access.h"

typedef struct MatrixFormat {
  bool along_k;      // Rows run along K.
  int swizzle_bytes; // 0 for none.
  uint32_t leading_bytes, stride_bytes;
} MatrixFormat;

// One instruction reads 32 bytes along `k_dim`, and `extent` elements along the other dimension.
// False if no descriptor finds the elements where the layout has them.
bool find_matrix_format(const SharedLayout *shared, const Shape *shape, int k_dim, int extent,
                        MatrixFormat *format);

// A descriptor starts with the matrix's address, in units of 16 bytes.
enum { MATRIX_UNIT_BITS = 4, MATRIX_FIELD_MASK = 0x3FFF };
// Its other fields.
uint64_t matrix_descriptor(const MatrixFormat *format);
