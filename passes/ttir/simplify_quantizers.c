// A quantizer finds the largest magnitude of its 16-bit inputs, and then scales, clamps and narrows
// them. Minima and maxima run at half the rate of products, so it is they that limit such a kernel:
//
//   top = max(abs(x.to(f32)))            ->      top = max(abs(x)).to(f32)       two at a time
//   y = clamp(x, -448, 448).to(e4m3)     ->      y = maximum(x, -448).to(e4m3)   the cast saturates
#include "dialects/ops.h"
#include "dialects/tt/combiner.h"
#include "ir/rewrite.h"
#include "passes/list.h"

#include <math.h>
#include <mlir-c/BuiltinAttributes.h>

// Extremes

static bool picks_an_argument(Op op) {
  OpKind kind = op_kind(op);
  return kind == OP_ARITH_MAXNUMF || kind == OP_ARITH_MINNUMF || kind == OP_ARITH_MAXIMUMF ||
         kind == OP_ARITH_MINIMUMF;
}

static bool commutes_with_widening(Op op) {
  return op_kind(op) == OP_MATH_ABSF || op_kind(op) == OP_TT_RESHAPE;
}

static bool is_widened_half(Value tensor) {
  Op op = defining_op(tensor);
  while (commutes_with_widening(op)) op = defining_op(op_operand(op, 0));
  return op_kind(op) == OP_ARITH_EXTF && element_bits(operand_type(op, 0)) == 16;
}

static Value build_unwidened(Builder *b, Value tensor) {
  Op op = defining_op(tensor);
  if (!commutes_with_widening(op)) return op_operand(op, 0);
  Value source = build_unwidened(b, op_operand(op, 0));
  Type type = with_element(type_of(tensor), element_type(type_of(source)));
  return op_result(build_like(b, op, TYPES(type), VALUES(source)), 0);
}

static void narrow_extreme(const PassRun *run, Op reduce) {
  Op choice = only_combining_op(reduce);
  if (!picks_an_argument(choice) || !is_widened_half(op_operand(reduce, 0)) ||
      !pass_allows_rewrite(run, reduce))
    return;
  Builder b = builder_before(run->arena, reduce);
  Value halves = build_unwidened(&b, op_operand(reduce, 0));
  Type half = element_type(type_of(halves)), wide = result_type(reduce, 0);
  Op narrow = build_like(&b, reduce, TYPES(with_element(wide, half)), VALUES(halves));
  Block combiner = append_block(op_region(narrow, 0), TYPES(half, half), b.loc);
  Builder inside = builder_at_end(run->arena, combiner, op_loc(choice));
  Op chosen = build_like(&inside, choice, TYPES(half), block_arguments(run->arena, combiner));
  build_tt_reduce_return(&inside, op_results(run->arena, chosen));
  replace_op(reduce, VALUES(build_arith_extf(&b, wide, op_result(narrow, 0))));
}

// Bounds

// NaN, which no comparison holds for, unless the value is a constant.
static double constant_in(Value value) {
  Attr constant = uniform_constant(value);
  return exists(constant) ? mlirFloatAttrGetValueDouble(constant) : NAN;
}

// What a cast to the type saturates at; NaN if it is not known to.
static double saturation_of(Type type) {
  Scalar scalar = scalar_of(type);
  return scalar == SCALAR_E4M3 ? LARGEST_E4M3 : scalar == SCALAR_E5M2 ? LARGEST_E5M2 : NAN;
}

static bool is_never_nan(Value value) {
  Op op = defining_op(value);
  return (op_kind(op) == OP_ARITH_MAXNUMF || op_kind(op) == OP_ARITH_MINNUMF) &&
         !isnan(constant_in(op_operand(op, 1)));
}

// The value less the outer bounds that only cut off what lies beyond `limit` from zero. One that
// turns a NaN into a number stays.
static Value build_unbounded(Builder *b, Value value, double limit) {
  Op op = defining_op(value);
  if (!exists(op)) return value;
  Value x = op_operand(op, 0);
  OpKind kind = op_kind(op);
  if (kind == OP_TT_CLAMPF && constant_in(tt_clampf_max(op)) >= limit) {
    if (tt_clampf_propagate_nan(op) != PROPAGATE_NAN_ALL)
      return constant_in(tt_clampf_min(op)) <= limit ? build_arith_maxnumf(b, x, tt_clampf_min(op))
                                                     : value;
    return constant_in(tt_clampf_min(op)) <= -limit ? x : value;
  }
  bool keeps_nan = kind == OP_ARITH_MINIMUMF || kind == OP_ARITH_MAXIMUMF;
  bool is_upper = kind == OP_ARITH_MINIMUMF || kind == OP_ARITH_MINNUMF;
  if (!keeps_nan && !(is_never_nan(value) && is_never_nan(x))) return value;
  double bound = constant_in(op_operand(op, 1));
  return (is_upper ? bound : -bound) >= limit ? build_unbounded(b, x, limit) : value;
}

static void drop_bounds(const PassRun *run, Op cast) {
  Builder b = builder_before(run->arena, cast);
  Value bounded = op_operand(cast, 0);
  if (!exists(only_user(bounded))) return;
  Value plain = build_unbounded(&b, bounded, saturation_of(result_type(cast, 0)));
  if (!same(plain, bounded) && pass_allows_rewrite(run, cast)) set_operand(cast, 0, plain);
}

static bool simplify_quantizers(PassRun *run) {
  Ops ops = ops_under_children_first(run->arena, run->module);
  // GPUs got minima and maxima of either 16-bit type along with bf16.
  bool compares_pairs = target_has(run->target, FEATURE_BF16);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TT_FP_TO_FP) drop_bounds(run, *op);
    else if (op_kind(*op) == OP_TT_REDUCE && compares_pairs) narrow_extreme(run, *op);
  erase_dead_ops(run->arena, run->module);
  return true;
}

const Pass simplify_quantizers_pass = {
    .flag = "simplify-quantizers",
    .summary = "Find extremes in 16 bits, and leave clamps to a cast that saturates",
    .description =
        "From sm_80 on, the least or greatest of 16-bit floats that are widened first is "
        "found before they are. A constant bound before a cast to an 8-bit float goes "
        "if the cast saturates no later, and a NaN comes to the same.",
    .uses = USES_TARGET,
    .run = simplify_quantizers,
};
