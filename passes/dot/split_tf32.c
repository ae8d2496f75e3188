// With x = high + low, where high is x rounded to tf32, a * b is high_a * high_b + high_a * low_b +
// low_a * high_b to about 21 bits.
#include "passes/dot/split_tf32.h"

#include "dialects/ops.h"
#include "dialects/ttg/dot.h"
#include "ir/rewrite.h"

#include <math.h>

enum { FRACTION_BITS = 23, DROPPED_BITS = 13 };
// $1 * 2^-11 + $2. No op of arith rounds this way.
static const char ADD_HALF_A_UNIT[] = "fma.rz.f32 $0, $1, 0f3A000000, $2;";

bool asks_for_three_dots(Op dot) {
  InputPrecision precision = tt_dot_input_precision(dot);
  return (precision == INPUT_PRECISION_TF32X3 || precision == INPUT_PRECISION_BF16X3) &&
         dot_product(dot).a == SCALAR_F32;
}

Product product_after_split(Op dot) {
  Product product = dot_product(dot);
  product.allows_tf32 |= asks_for_three_dots(dot);
  return product;
}

static Value zero_unless_finite(Builder *b, Value x) {
  Type type = type_of(x);
  Value is_finite = build_arith_cmpf(b, mask_type(type), build_math_absf(b, x),
                                     build_number(b, type, INFINITY), CMPF_OLT);
  return build_arith_select(b, type, is_finite, x, build_number(b, type, 0));
}

// Half a unit of tf32 is added, and the low bits are dropped. A sum that is rounded toward zero
// stays finite for the largest numbers, and its NaNs have a payload that survives the cut.
Tf32Parts split_tf32(Builder *b, Value x) {
  Type type = type_of(x), bits_type = with_element(type, int_type(b->context, 32));
  Value power = build_arith_andi(b, build_arith_bitcast(b, bits_type, x),
                                 build_int(b, bits_type, -(1 << FRACTION_BITS)));
  Op raised = build_tt_elementwise_inline_asm(b, TYPES(bits_type), VALUES(power, x),
                                              ADD_HALF_A_UNIT, "=r,r,f", true, 1);
  Value bits =
      build_arith_andi(b, op_result(raised, 0), build_int(b, bits_type, -(1 << DROPPED_BITS)));
  Value high = build_arith_bitcast(b, type, bits);
  return (Tf32Parts){high, build_arith_subf(b, x, high)};
}

static Value tf32_dot(Builder *b, Op model, Value left, Value right, Value sum) {
  Op dot = build_like(b, model, TYPES(type_of(sum)), VALUES(left, right, sum));
  tt_dot_set_input_precision(dot, INPUT_PRECISION_TF32);
  return op_result(dot, 0);
}

Value build_three_dots(Builder *b, Op dot, Tf32Parts left, Tf32Parts right, Value sum) {
  Value zero = build_number(b, type_of(sum), 0);
  Value small = tf32_dot(b, dot, left.low, right.high, zero);
  small = tf32_dot(b, dot, left.high, right.low, small);
  // An infinite operand makes the small terms NaN, and the main one is then the whole answer.
  small = zero_unless_finite(b, small);
  // Tensor cores truncate as they sum, so the running total is added outside them.
  Value product = tf32_dot(b, dot, left.high, right.high, small);
  return build_arith_addf(b, product, sum);
}
