// The number types that kernels compute with.
#pragma once

#include <stdbool.h>

typedef enum Scalar {
  SCALAR_OTHER,
  SCALAR_I1,
  SCALAR_I8,
  SCALAR_I16,
  SCALAR_I32,
  SCALAR_I64,
  SCALAR_E4M3,
  SCALAR_E5M2,
  SCALAR_F16,
  SCALAR_BF16,
  SCALAR_F32,
  SCALAR_F64,
  SCALAR_E2M1, // Only instructions have this type. In a tensor, two lie in an i8.
} Scalar;

enum { LARGEST_E4M3 = 448, LARGEST_E5M2 = 57344 };

int scalar_bits(Scalar scalar);
const char *scalar_name(Scalar scalar);
static inline bool scalar_is_float(Scalar scalar) { return scalar >= SCALAR_E4M3; }
