#include "utils/scalar.h"

static const struct {
  const char *name;
  int bits;
} scalars[] = {
    [SCALAR_OTHER] = {"other", 0}, [SCALAR_I1] = {"i1", 1},     [SCALAR_I8] = {"i8", 8},
    [SCALAR_I16] = {"i16", 16},    [SCALAR_I32] = {"i32", 32},  [SCALAR_I64] = {"i64", 64},
    [SCALAR_E4M3] = {"e4m3", 8},   [SCALAR_E5M2] = {"e5m2", 8}, [SCALAR_F16] = {"f16", 16},
    [SCALAR_BF16] = {"bf16", 16},  [SCALAR_F32] = {"f32", 32},  [SCALAR_F64] = {"f64", 64},
    [SCALAR_E2M1] = {"e2m1", 4},
};

int scalar_bits(Scalar scalar) { return scalars[scalar].bits; }
const char *scalar_name(Scalar scalar) { return scalars[scalar].name; }
