#include "dialects/ttg/dot.h"

#include "dialects/ops.h"
#include "dialects/ttg/encoding.h"

Product dot_product(Op dot) {
  Type a = type_of(tt_dot_a(dot));
  return (Product){.a = scalar_of(a),
                   .b = scalar_of(type_of(tt_dot_b(dot))),
                   .accumulator = scalar_of(result_type(dot, 0)),
                   .allows_tf32 = tt_dot_input_precision(dot) == INPUT_PRECISION_TF32,
                   .k = dim_size(a, rank_of(a) - 1)};
}

const MultiplyRow *dot_row(Op dot, const Target *target) {
  Encoding result = encoding_fields(encoding_of(result_type(dot, 0)));
  // A warp's part of a version 3 layout is made of version 2's tiles.
  MultiplyUnit unit = result.kind != ENCODING_MMA        ? UNIT_THREAD
                      : result.version == UNIT_QUAD_PAIR ? UNIT_QUAD_PAIR
                                                         : UNIT_WARP;
  return multiply_row(target, unit, dot_product(dot));
}
