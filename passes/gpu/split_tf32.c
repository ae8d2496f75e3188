// With x = high + low, where high is x rounded to tf32, a * b is high_a * high_b + high_a * low_b +
// low_a * high_b to about 21 bits.
#include "passes/gpu/split_tf32.h"

#include "dialects/ops.h"
#include "dialects/ttg/dot.h"
#include "passes/gpu/layout_graph.h"
#include "utils/rewrite.h"

#include <math.h>

enum { DROPPED_BITS = 13 };
#define LARGEST_TF32 0x1.ffcp127

bool asks_for_three_dots(Op dot) {
  InputPrecision precision = tt_dot_input_precision(dot);
  return (precision == INPUT_PRECISION_TF32X3 || precision == INPUT_PRECISION_BF16X3) &&
         dot_product(dot).a == SCALAR_F32;
}

bool splits_into_tf32(Op dot, const Target *target) {
  Product product = dot_product(dot);
  product.allows_tf32 = true;
  return asks_for_three_dots(dot) && best_multiply_row(target, product)->rounds_to_tf32;
}

// `value` where the magnitude of `x` is below the bound; elsewhere, and for NaN, `otherwise`.
static Value where_below(Builder *b, Value x, double bound, Value value, Value otherwise) {
  Type type = type_of(x);
  Value below = build_arith_cmpf(b, mask_type(type), build_math_absf(b, x),
                                 build_number(b, type, bound), CMPF_OLT);
  return build_arith_select(b, type, below, value, otherwise);
}

typedef struct Parts {
  Value high, low;
} Parts;

static Parts split(Builder *b, Value operand) {
  Value x = before_conversions(operand);
  Type type = type_of(x), bits_type = with_element(type, int_type(b->context, 32));
  Value bits = build_arith_addi(b, build_arith_bitcast(b, bits_type, x),
                                build_int(b, bits_type, 1 << (DROPPED_BITS - 1)));
  bits = build_arith_andi(b, bits, build_int(b, bits_type, -(1 << DROPPED_BITS)));
  Value high = where_below(b, x, LARGEST_TF32, build_arith_bitcast(b, type, bits), x);
  Value low = build_arith_subf(b, x, high);
  Attr encoding = encoding_of(type_of(operand));
  return (Parts){build_in_encoding(b, high, encoding), build_in_encoding(b, low, encoding)};
}

static Value tf32_dot(Builder *b, Op model, Value left, Value right, Value sum) {
  Op dot = build_like(b, model, TYPES(type_of(sum)), VALUES(left, right, sum));
  tt_dot_set_input_precision(dot, INPUT_PRECISION_TF32);
  return op_result(dot, 0);
}

void split_into_tf32(Arena *arena, Op dot) {
  Builder b = builder_before(arena, dot);
  Parts left = split(&b, tt_dot_a(dot)), right = split(&b, tt_dot_b(dot));
  Value zero = build_number(&b, result_type(dot, 0), 0);
  Value small = tf32_dot(&b, dot, left.low, right.high, zero);
  small = tf32_dot(&b, dot, left.high, right.low, small);
  // An infinite operand makes the small terms NaN, and the main one is then the whole answer.
  small = where_below(&b, small, INFINITY, small, zero);
  // Tensor cores truncate as they sum, so the running total is added outside them.
  Value product = tf32_dot(&b, dot, left.high, right.high, small);
  replace_op(dot, VALUES(build_arith_addf(&b, product, tt_dot_c(dot))));
}
