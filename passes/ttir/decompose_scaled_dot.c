// A tt.dot_scaled becomes a plain dot. Both operands are decoded to the narrowest float type that
// holds every scaled element exactly, and multiplied by their scales there.
#include "dialects/tt/scaled_dot.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "passes/ttir/required.h"
#include "utils/bits.h"

#include <math.h>

typedef struct BitFields {
  int exponent, mantissa;
} BitFields;

static const BitFields FORMAT_FIELDS[] = {
    [SCALED_FORMAT_E4M3] = {4, 3},  [SCALED_FORMAT_E5M2] = {5, 2}, [SCALED_FORMAT_E2M3] = {2, 3},
    [SCALED_FORMAT_E3M2] = {3, 2},  [SCALED_FORMAT_E2M1] = {2, 1}, [SCALED_FORMAT_BF16] = {8, 7},
    [SCALED_FORMAT_FP16] = {5, 10},
};

static const BitFields SCALAR_FIELDS[] = {
    [SCALAR_E4M3] = {4, 3}, [SCALAR_E5M2] = {5, 2}, [SCALAR_F16] = {5, 10},
    [SCALAR_BF16] = {8, 7}, [SCALAR_F32] = {8, 23}, [SCALAR_F64] = {11, 52},
};

enum { TF32_MANTISSA = 10, NIBBLE_BITS = 4, NAN_EXPONENT = 255 };

static int bias_of(BitFields fields) { return (1 << (fields.exponent - 1)) - 1; }

// The mantissa bits that a scaled element may need. A scale that is a power of two adds none.
static int mantissa_needed(const ScaledOperand *operand) {
  Scalar scale = scalar_of(type_of(operand->scale));
  int from_scale = scalar_is_float(scale) ? SCALAR_FIELDS[scale].mantissa + 1 : 0;
  return FORMAT_FIELDS[operand->format].mantissa + from_scale;
}

static bool fits_f16(const ScaledOperand *operand) {
  return !exists(operand->scale) && operand->format != SCALED_FORMAT_BF16;
}

static bool is_plain_fp8(const ScaledOperand *operand) {
  return !exists(operand->scale) && scalar_bits(scaled_format_scalar(operand->format)) == 8;
}

static Type with_scalar(Type type, Scalar scalar) {
  return with_element(type, scalar_type(type_context(type), scalar));
}

static Value convert_float(Builder *b, Value x, Scalar to) {
  Scalar from = scalar_of(type_of(x));
  Type type = with_scalar(type_of(x), to);
  if (from == to) return x;
  if (scalar_bits(from) == 8) return build_tt_fp_to_fp(b, type, x);
  if (scalar_bits(from) < scalar_bits(to)) return build_arith_extf(b, type, x);
  return build_arith_truncf(b, type, x);
}

// Bytes, widened to the width of the float type `to`.
static Value widen_bytes(Builder *b, Value bytes, Scalar to) {
  return build_arith_extui(b, with_element(type_of(bytes), int_type(b->context, scalar_bits(to))),
                           bytes);
}

static Value move_bits(Builder *b, Value x, uint64_t mask, int shift) {
  Value kept = build_arith_andi(b, x, build_int(b, type_of(x), (int64_t)mask));
  return build_arith_shli(b, kept, build_int(b, type_of(x), shift));
}

// A format with neither infinity nor NaN, in the low bits of each byte. With its fields moved into
// those of the wider type, a number is only too small by the difference of the biases, and that
// holds for subnormal numbers too.
static Value decode_minifloat(Builder *b, Value bytes, BitFields from, Scalar to) {
  BitFields wide = SCALAR_FIELDS[to];
  int sign_bit = from.exponent + from.mantissa;
  Value codes = widen_bytes(b, bytes, to);
  Value magnitude = move_bits(b, codes, low_mask(sign_bit), wide.mantissa - from.mantissa);
  Value sign = move_bits(b, codes, 1ULL << sign_bit, scalar_bits(to) - 1 - sign_bit);
  Type type = with_scalar(type_of(bytes), to);
  Value small = build_tt_bitcast(b, type, build_arith_ori(b, magnitude, sign));
  return build_arith_mulf(b, small, build_number(b, type, ldexp(1, bias_of(wide) - bias_of(from))));
}

// The byte s stands for 2^(s - 127): it is the exponent field of a bf16 or an f32.
static Value decode_exponents(Builder *b, Value bytes, Scalar to, bool may_be_nan) {
  int mantissa = SCALAR_FIELDS[to].mantissa;
  Value codes = widen_bytes(b, bytes, to);
  Type integers = type_of(codes), type = with_scalar(integers, to);
  Value bits = build_arith_shli(b, codes, build_int(b, integers, mantissa));
  // 2^-127 is the one subnormal among them.
  bits = build_arith_maxui(b, bits, build_int(b, integers, 1LL << (mantissa - 1)));
  Value powers = build_tt_bitcast(b, type, bits);
  if (!may_be_nan) return powers;
  Value is_nan =
      build_arith_cmpi(b, mask_type(type), codes, build_int(b, integers, NAN_EXPONENT), CMPI_EQ);
  return build_arith_select(b, type, is_nan, build_number(b, type, NAN), powers);
}

static Type in_shape(Value x, Shape shape) {
  return tensor_type(&shape, element_type(type_of(x)), NO_ATTR);
}

static Value move_last_dim(Builder *b, Value x, int to) {
  Shape shape = shape_of(type_of(x));
  int last = shape.rank - 1;
  if (to == last) return x;
  int32_t order[MAX_RANK];
  for (int dim = 0; dim <= last; dim++) order[dim] = dim == to ? last : dim - (dim > to);
  Shape moved = shape_insert(shape_remove(shape, last), to, dim_size(type_of(x), last));
  return build_tt_trans(b, in_shape(x, moved), x, attr_i32_array(b->context, order, shape.rank));
}

// Gives each element a byte of its own, in whose low half it lies.
static Value unpack_nibbles(Builder *b, const ScaledOperand *operand) {
  Value low = operand->stored;
  Value high = build_arith_shrui(b, low, build_int(b, type_of(low), NIBBLE_BITS));
  Shape paired = shape_insert(shape_of(type_of(low)), operand->shape.rank, 2);
  Value pairs = build_tt_join(b, in_shape(low, paired), low, high);
  return build_tt_reshape(b, in_shape(low, operand->shape),
                          move_last_dim(b, pairs, operand->packed_dim + 1));
}

static Value decode_elements(Builder *b, const ScaledOperand *operand, Scalar to) {
  Value stored = operand->packed_dim < 0 ? operand->stored : unpack_nibbles(b, operand);
  Scalar natural = scaled_format_scalar(operand->format);
  if (natural == SCALAR_OTHER)
    return decode_minifloat(b, stored, FORMAT_FIELDS[operand->format], to);
  if (scalar_of(type_of(stored)) != natural)
    stored = build_tt_bitcast(b, with_scalar(type_of(stored), natural), stored);
  return convert_float(b, stored, to);
}

// Repeats each scale over its run of K.
static Value spread_scales(Builder *b, const ScaledOperand *operand, Value scales) {
  int k_dim = operand->k_dim;
  Value runs = move_last_dim(b, scales, k_dim);
  Shape shape = shape_of(type_of(runs));
  int64_t length = shape_elements(&operand->shape) / shape_elements(&shape);
  runs =
      build_tt_expand_dims(b, in_shape(runs, shape_insert(shape, k_dim + 1, 1)), runs, k_dim + 1);
  runs = build_tt_broadcast(b, in_shape(runs, shape_insert(shape, k_dim + 1, length)), runs);
  return build_tt_reshape(b, in_shape(runs, operand->shape), runs);
}

static Value decode_operand(Builder *b, Op dot, const ScaledOperand *operand, Scalar to) {
  Value elements = decode_elements(b, operand, to), scales = operand->scale;
  if (!exists(scales)) return elements;
  scales = type_holds_floats(type_of(scales))
               ? convert_float(b, scales, to)
               : decode_exponents(b, scales, to, !tt_dot_scaled_fast_math(dot));
  return build_arith_mulf(b, elements, spread_scales(b, operand, scales));
}

static Value build_product(Builder *b, Op dot, Value sum) {
  ScaledOperand lhs = scaled_operand(dot, 0), rhs = scaled_operand(dot, 1);
  int mantissa = MAX(mantissa_needed(&lhs), mantissa_needed(&rhs));
  Scalar lhs_type = mantissa <= SCALAR_FIELDS[SCALAR_BF16].mantissa ? SCALAR_BF16 : SCALAR_F32;
  if (fits_f16(&lhs) && fits_f16(&rhs)) lhs_type = SCALAR_F16;
  Scalar rhs_type = lhs_type;
  if (is_plain_fp8(&lhs) && is_plain_fp8(&rhs)) {
    lhs_type = scaled_format_scalar(lhs.format);
    rhs_type = scaled_format_scalar(rhs.format);
  }
  Value left = decode_operand(b, dot, &lhs, lhs_type),
        right = decode_operand(b, dot, &rhs, rhs_type);
  Value product = build_tt_dot(b, type_of(sum), left, right, sum);
  if (lhs_type == SCALAR_F32 && mantissa <= TF32_MANTISSA)
    tt_dot_set_input_precision(defining_op(product), INPUT_PRECISION_TF32);
  return product;
}

static void decompose(Arena *arena, Op dot) {
  Builder b = builder_before(arena, dot);
  Value sum = tt_dot_scaled_c(dot);
  Scalar scalar = scalar_of(type_of(sum));
  if (scalar == SCALAR_F32) {
    sum = build_product(&b, dot, sum);
  } else {
    Value zero = build_number(&b, with_scalar(type_of(sum), SCALAR_F32), 0);
    sum = build_arith_addf(&b, sum, convert_float(&b, build_product(&b, dot, zero), scalar));
  }
  replace_op(dot, VALUES(sum));
}

static bool decompose_scaled_dot(PassRun *run) {
  Ops ops = ops_under(run->arena, run->module), dots = {0};
  FOR_EACH (op, ops) {
    if (op_kind(*op) != OP_TT_DOT_SCALED) continue;
    if (!check_before_layouts(run, *op)) return false;
    PUSH(run->arena, dots, *op);
  }
  FOR_EACH (dot, dots) decompose(run->arena, *dot);
  return true;
}

const Pass decompose_scaled_dot_pass = {
    .flag = "decompose-scaled-dot",
    .summary = "Turn tt.dot_scaled into casts, products and a plain dot",
    .description =
        "The operands are decoded and scaled in a type that loses no bit of them: bf16 for the "
        "microscaling formats, and tf32 where fp16 meets a scale or bf16. `--convert-to-gpu` does "
        "this itself if scaled dots are left.",
    .run = decompose_scaled_dot,
};
