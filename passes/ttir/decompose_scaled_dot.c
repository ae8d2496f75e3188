// A tt.dot_scaled that no instruction computes becomes a plain dot. Both operands are decoded to
// the narrowest float type that holds their scaled elements, and multiplied by their scales there:
//
//   tt.dot_scaled %x, %w scale %s   ->   %e = ttg.fp4_to_fp %w
//       lhs = bf16 rhs = e2m1            %p = powers of two from %s, each repeated 32 times along K
//                                        tt.dot %x, (%e * %p)
//
// Every new op has a layout rule, so all of them can run in the operand's own layout, and only the
// packed bytes and the scales cross shared memory.
#include "passes/ttir/decompose_scaled_dot.h"

#include "analysis/flow.h"
#include "dialects/ttg/block_scales.h"
#include "dialects/ttg/encoding.h"
#include "ir/rewrite.h"
#include "passes/layout/default_layouts.h"
#include "passes/list.h"
#include "passes/schedule/wgmma.h"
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

enum { TF32_MANTISSA = 10 };

static int bias_of(BitFields fields) { return (1 << (fields.exponent - 1)) - 1; }

int least_exponent(ScaledFormat format) {
  return 1 - bias_of(FORMAT_FIELDS[format]) - FORMAT_FIELDS[format].mantissa;
}

// The mantissa bits that a scaled element may need. A scale that is a power of two adds none.
static int mantissa_needed(const ScaledOperand *operand) {
  Scalar scale = scalar_of(type_of(operand->scale));
  int from_scale = scalar_is_float(scale) ? SCALAR_FIELDS[scale].mantissa + 1 : 0;
  return FORMAT_FIELDS[operand->format].mantissa + from_scale;
}

// Whether f16 holds every scaled element exactly.
static bool fits_f16(const ScaledOperand *operand) {
  if (!exists(operand->scale)) return operand->format != SCALED_FORMAT_BF16;
  return operand->format == SCALED_FORMAT_E2M1 && scalar_of(type_of(operand->scale)) == SCALAR_E4M3;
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

// The byte s stands for 2^(s - 127): it is the exponent field of an f32. Setting the last bit makes
// NaN of 255, and is rounded away from the others.
Value decode_exponents(Builder *b, Value bytes, Scalar to) {
  int mantissa = SCALAR_FIELDS[SCALAR_F32].mantissa;
  Value codes = widen_bytes(b, bytes, SCALAR_F32);
  Type integers = type_of(codes);
  Value bits = build_arith_shli(b, codes, build_int(b, integers, mantissa));
  bits = build_arith_addi(b, bits, build_int(b, integers, 1));
  // 2^-127 is the one subnormal among them, and is zero in f16.
  if (to != SCALAR_F16)
    bits = build_arith_maxui(b, bits, build_int(b, integers, 1LL << (mantissa - 1)));
  Value powers = build_tt_bitcast(b, with_scalar(integers, SCALAR_F32), bits);
  return convert_float(b, convert_float(b, powers, to == SCALAR_F16 ? to : SCALAR_BF16), to);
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

Value decode_elements(Builder *b, const ScaledOperand *operand, Scalar to) {
  Value stored = operand->stored;
  if (operand->packed_dim >= 0) {
    Type type = with_scalar(in_shape(stored, operand->shape), to == SCALAR_F32 ? SCALAR_BF16 : to);
    return convert_float(b, build_ttg_fp4_to_fp(b, type, stored, operand->packed_dim), to);
  }
  Scalar natural = scaled_format_scalar(operand->format);
  if (natural == SCALAR_OTHER)
    return decode_minifloat(b, stored, FORMAT_FIELDS[operand->format], to);
  if (scalar_of(type_of(stored)) != natural)
    stored = build_tt_bitcast(b, with_scalar(type_of(stored), natural), stored);
  return convert_float(b, stored, to);
}

Value spread_scales(Builder *b, const ScaledOperand *operand, Value scales) {
  int k_dim = operand->k_dim;
  Value runs = move_last_dim(b, scales, k_dim);
  Shape shape = shape_of(type_of(runs));
  runs =
      build_tt_expand_dims(b, in_shape(runs, shape_insert(shape, k_dim + 1, 1)), runs, k_dim + 1);
  runs = build_tt_broadcast(b, in_shape(runs, shape_insert(shape, k_dim + 1, scale_run(operand))),
                            runs);
  return build_tt_reshape(b, in_shape(runs, operand->shape), runs);
}

static Value decode_operand(Builder *b, const ScaledOperand *operand, Scalar to) {
  Value elements = decode_elements(b, operand, to), scales = operand->scale;
  if (!exists(scales)) return elements;
  scales = type_holds_floats(type_of(scales)) ? convert_float(b, scales, to)
                                              : decode_exponents(b, scales, to);
  return build_arith_mulf(b, elements, spread_scales(b, operand, scales));
}

ScaledOperand without_unit_scales(Op dot, int index) {
  ScaledOperand operand = scaled_operand(dot, index);
  Attr scale = exists(operand.scale) ? uniform_constant(operand.scale) : NO_ATTR;
  Type element = exists(scale) ? element_type(type_of(operand.scale)) : NO_TYPE;
  if (exists(scale) && same(scale, attr_number(element, is_float(element) ? 1 : EXPONENT_OF_ONE)))
    operand.scale = NO_VALUE;
  return operand;
}

static Value build_product(Builder *b, Op dot, Value sum) {
  ScaledOperand lhs = without_unit_scales(dot, 0), rhs = without_unit_scales(dot, 1);
  int mantissa = MAX(mantissa_needed(&lhs), mantissa_needed(&rhs));
  Scalar lhs_type = mantissa <= SCALAR_FIELDS[SCALAR_BF16].mantissa ? SCALAR_BF16 : SCALAR_F32;
  if (fits_f16(&lhs) && fits_f16(&rhs)) lhs_type = SCALAR_F16;
  Scalar rhs_type = lhs_type;
  if (is_plain_fp8(&lhs) && is_plain_fp8(&rhs)) {
    lhs_type = scaled_format_scalar(lhs.format);
    rhs_type = scaled_format_scalar(rhs.format);
  }
  Value left = decode_operand(b, &lhs, lhs_type), right = decode_operand(b, &rhs, rhs_type);
  Value product = build_tt_dot(b, type_of(sum), left, right, sum);
  if (lhs_type == SCALAR_F32 && mantissa <= TF32_MANTISSA)
    tt_dot_set_input_precision(defining_op(product), INPUT_PRECISION_TF32);
  return product;
}

static Value build_sum(Builder *b, Op dot) {
  Value sum = tt_dot_scaled_c(dot);
  Scalar scalar = scalar_of(type_of(sum));
  if (scalar == SCALAR_F32) return build_product(b, dot, sum);
  Value zero = build_number(b, with_scalar(type_of(sum), SCALAR_F32), 0);
  return build_arith_addf(b, sum, convert_float(b, build_product(b, dot, zero), scalar));
}

// The new ops are made without layouts, between conversions, and then given the default ones.
static void decompose_among_layouts(Arena *arena, Op dot) {
  Builder b = builder_before(arena, dot);
  for (int i = 0; i < operand_count(dot); i++)
    set_operand(dot, i,
                build_ttg_convert_layout(&b, with_encoding(operand_type(dot, i), NO_ATTR),
                                         op_operand(dot, i)));
  Value sum = build_ttg_convert_layout(&b, result_type(dot, 0), build_sum(&b, dot));
  Ops added = {0};
  for (Op op = defining_op(op_operand(dot, 0)); !same(op, dot); op = op_next(op))
    PUSH(arena, added, op);
  Team team = encoding_team(encoding_of(type_of(sum)));
  replace_op(dot, VALUES(sum));
  give_default_layouts(arena, added, team);
}

static bool decompose_scaled_dot(PassRun *run) {
  Ops ops = ops_under(run->arena, run->module);
  Map called = called_functions(run->arena, run->module);
  FOR_EACH (op, ops) {
    if (op_kind(*op) != OP_TT_DOT_SCALED) continue;
    if (exists(encoding_of(result_type(*op, 0)))) {
      if (!is_laid_out_for_warps(*op, run->target) && !is_for_tcgen05(*op, run->target, &called))
        decompose_among_layouts(run->arena, *op);
    } else if (!check_before_layouts(run, *op)) {
      return false;
    } else if (!scaled_row(*op, run->target, UNIT_WARP) && !block_scaled_row(*op, run->target)) {
      Builder b = builder_before(run->arena, *op);
      replace_op(*op, VALUES(build_sum(&b, *op)));
    }
  }
  return true;
}

const Pass decompose_scaled_dot_pass = {
    .flag = "decompose-scaled-dot",
    .summary = "Turn tt.dot_scaled into casts, products and a plain dot",
    .description =
        "The operands are decoded and scaled in bf16 or f16, or in f32 if neither holds them. A "
        "dot that the target has an instruction for stays, until it is found in layouts that the "
        "instruction does not take. `--convert-to-gpu` and `--allocate-shared-memory` do this "
        "themselves.",
    .uses = USES_TARGET,
    .run = decompose_scaled_dot,
};
