// No 16-bit type holds both an f16 operand and elements with any e8m0 scale, but f16 holds the
// weights of real models. So they are scaled in f16, in such a way that one that does not fit
// becomes infinite. That shows in the sum, which is tested once, after the loop:
//
//   sum = for k: dot_scaled(x, w, s, sum)    ->    fast = for k: dot(x, f16(w * s), fast)
//                                                  if all of fast is finite: sum = fast
//                                                  else: sum = for k: dot_scaled(x, w, s, sum)
//
// A dot that is in no such loop is tested, and repeated, by itself.
#include "analysis/rare_paths.h"
#include "dialects/effects.h"
#include "ir/rewrite.h"
#include "passes/compare.h"
#include "passes/list.h"
#include "passes/ttir/decompose_scaled_dot.h"
#include "passes/ttir/frugal_path.h"
#include "utils/bits.h"

#include <math.h>

enum { F16_LEAST_EXPONENT = -24, F16_TOP_EXPONENT = 15 };
enum { MAX_LIFT = 7 }; // With more, the largest e4m3 number overflows.

// The exponent by which elements, and so sums, are kept too large. That lets scales be smaller.
static int lift_of(ScaledFormat format) { return MIN(1 - least_exponent(format), MAX_LIFT); }

// The operand that has scales, if the other is plain f16; otherwise -1.
static int scaled_side(Op op) {
  if (op_kind(op) != OP_TT_DOT_SCALED || exists(encoding_of(result_type(op, 0))) ||
      scalar_of(result_type(op, 0)) != SCALAR_F32)
    return -1;
  for (int side = 0; side < 2; side++) {
    ScaledOperand scaled = without_unit_scales(op, side), plain = without_unit_scales(op, !side);
    bool can_overflow = least_exponent(scaled.format) + 2 * F16_TOP_EXPONENT > F16_TOP_EXPONENT;
    if (plain.format == SCALED_FORMAT_FP16 && !exists(plain.scale) && exists(scaled.scale) &&
        !type_holds_floats(type_of(scaled.scale)) && can_overflow)
      return side;
  }
  return -1;
}

static Value build_power(Builder *b, Type type, int exponent) {
  return build_number(b, type, ldexp(1, exponent));
}

static Value build_times_power(Builder *b, Value x, int exponent) {
  return build_arith_mulf(b, x, build_power(b, type_of(x), exponent));
}

// A scale that is too large overflows by itself. One that is too small is made so large that only
// zeros stay finite: masked and empty blocks have the least scale of all, and must stay fast.
static Value build_scaled_elements(Builder *b, const ScaledOperand *operand) {
  int lift = lift_of(operand->format), finest = least_exponent(operand->format) + lift;
  Type bytes = type_of(operand->scale);
  Value least = build_int(b, bytes, EXPONENT_OF_ONE + F16_LEAST_EXPONENT - MIN(finest, 0));
  Value is_small = build_compare(b, CMPI_ULT, operand->scale, least);
  Value scales = decode_exponents(b, operand->scale, SCALAR_F16);
  Type type = type_of(scales);
  Value large = build_power(b, type, F16_TOP_EXPONENT);
  Value elements = decode_elements(b, operand, SCALAR_F16);
  // An element under 2 needs a second large factor to overflow.
  Value lifts =
      finest > 0
          ? build_power(b, type_of(elements), lift)
          : spread_scales(b, operand,
                          build_arith_select(b, type, is_small, large, build_power(b, type, lift)));
  scales = spread_scales(b, operand, build_arith_select(b, type, is_small, large, scales));
  return build_arith_mulf(b, build_arith_mulf(b, elements, lifts), scales);
}

// Both `sum` and the result are lifted.
static Value build_attempt(Builder *b, Op dot, Value sum) {
  Value factors[2];
  for (int side = 0; side < 2; side++) {
    ScaledOperand operand = without_unit_scales(dot, side);
    factors[side] = exists(operand.scale) ? build_scaled_elements(b, &operand)
                                          : decode_elements(b, &operand, SCALAR_F16);
  }
  return build_tt_dot(b, type_of(sum), factors[0], factors[1], sum);
}

static int lift_of_dot(Op dot) { return lift_of(scaled_operand(dot, scaled_side(dot)).format); }

static Value build_total(Builder *b, Value x) {
  Type element = element_type(type_of(x));
  while (is_tensor(type_of(x))) {
    Shape shape = shape_of(type_of(x));
    Shape rest = shape_remove(shape, shape.rank - 1);
    Type type = rest.rank ? tensor_type(&rest, element, NO_ATTR) : element;
    Op reduce = build_tt_reduce(b, TYPES(type), VALUES(x), rest.rank);
    Block body = append_block(op_region(reduce, 0), TYPES(element, element), b->loc);
    Builder inside = builder_at_end(b->arena, body, b->loc);
    Value both = build_arith_addf(&inside, block_argument(body, 0), block_argument(body, 1));
    build_tt_reduce_return(&inside, VALUES(both));
    x = op_result(reduce, 0);
  }
  return x;
}

static Value build_all_finite(Builder *b, Values sums) {
  Value total = build_number(b, scalar_type(b->context, SCALAR_F32), -0.0);
  FOR_EACH (sum, sums) total = build_arith_addf(b, total, build_total(b, *sum));
  Value infinity = build_number(b, type_of(total), INFINITY);
  return build_arith_cmpf(b, int_type(b->context, 1), build_math_absf(b, total), infinity,
                          CMPF_OLT);
}

// Moves `general`, which gives the `exact` sums, behind a test of the `attempts` at them.
static void keep_as_fallback(Builder *b, Op general, Values exact, Values attempts) {
  Builder then = build_fast_path_before(b->arena, general, exact, build_all_finite(b, attempts));
  build_scf_yield(&then, attempts);
}

static void attempt_dot(Arena *arena, Op dot) {
  Builder b = builder_before(arena, dot);
  int lift = lift_of_dot(dot);
  Value lifted = build_attempt(&b, dot, build_times_power(&b, tt_dot_scaled_c(dot), lift));
  keep_as_fallback(&b, dot, VALUES(op_result(dot, 0)),
                   VALUES(build_times_power(&b, lifted, -lift)));
}

// Loops

// The position of the sum among what the loop carries, if nothing but the dot sees it; else -1.
static int carried_position(Op dot) {
  Value before = tt_dot_scaled_c(dot), after = op_result(dot, 0);
  Block body = op_block(dot);
  if (op_kind(op_parent(dot)) != OP_SCF_FOR || !same(only_user(after), last_op(body))) return -1;
  int position = use_index(first_use(after));
  return same(before, block_argument(body, position + 1)) && exists(only_user(before)) ? position
                                                                                       : -1;
}

// The `sum` of `sum += dot_scaled(...)`, if it is an argument of the dot's block.
static Value sum_added_to(Op dot) {
  Op add = only_user(op_result(dot, 0));
  if (op_kind(add) != OP_ARITH_ADDF || !is_zero_constant(tt_dot_scaled_c(dot))) return NO_VALUE;
  Value sum = op_operand(add, same(op_operand(add, 0), op_result(dot, 0)));
  return !exists(defining_op(sum)) && same(value_block(sum), op_block(dot)) ? sum : NO_VALUE;
}

static void absorb_addition(Op dot) {
  set_operand(dot, DOT_ACCUMULATOR, sum_added_to(dot));
  replace_op(only_user(op_result(dot, 0)), VALUES(op_result(dot, 0)));
}

static bool can_run_twice(Arena *arena, Op loop) {
  Ops ops = ops_under(arena, loop);
  FOR_EACH (op, ops) {
    if (region_count(*op) || op_has_no_effects(*op) || op_kind(*op) == OP_LLVM_INTR_ASSUME)
      continue;
    OpEffects effects = op_effects(*op);
    FOR_EACH (effect, effects)
      if (effect->action != READS && effect->action != CHECKS) return false;
  }
  return true;
}

static Ops carried_dots(Arena *arena, Op loop) {
  Ops dots = {0};
  FOR_OPS (op, op_body(loop, 0))
    if (scaled_side(op) >= 0 && carried_position(op) >= 0) PUSH(arena, dots, op);
  return dots;
}

static void attempt_loop(Arena *arena, Op loop) {
  Builder b = builder_before(arena, loop);
  Op fast = clone_op(&b, loop, &(Map){.arena = arena});
  for (int i = 0; i < result_count(loop); i++) replace_uses(op_result(loop, i), op_result(fast, i));
  Ops dots = carried_dots(arena, fast);
  Values exact = {0}, attempts = {0};
  FOR_EACH (dot, dots) {
    int position = carried_position(*dot), lift = lift_of_dot(*dot);
    int start = operand_count(fast) - result_count(fast) + position;
    Builder before = builder_before(arena, fast), inside = builder_before(arena, *dot);
    set_operand(fast, start, build_times_power(&before, op_operand(fast, start), lift));
    replace_op(*dot, VALUES(build_attempt(&inside, *dot, tt_dot_scaled_c(*dot))));
    replace_uses(op_result(fast, position), op_result(loop, position));
    PUSH(arena, exact, op_result(loop, position));
    PUSH(arena, attempts, build_times_power(&b, op_result(fast, position), -lift));
  }
  keep_as_fallback(&b, loop, exact, attempts);
}

static Ops dots_to_attempt(Arena *arena, Op root) {
  Ops ops = ops_under(arena, root), dots = {0};
  FOR_EACH (op, ops)
    if (scaled_side(*op) >= 0 && !runs_rarely(*op)) PUSH(arena, dots, *op);
  return dots;
}

static bool scale_in_f16(PassRun *run) {
  Arena *arena = run->arena;
  Ops dots = dots_to_attempt(arena, run->module);
  FOR_EACH (dot, dots)
    if (exists(sum_added_to(*dot)) && pass_allows_rewrite(run, *dot)) absorb_addition(*dot);
  FOR_EACH (dot, dots)
    if (!runs_rarely(*dot) && carried_position(*dot) >= 0 &&
        can_run_twice(arena, op_parent(*dot)) && pass_allows_rewrite(run, *dot))
      attempt_loop(arena, op_parent(*dot));
  if (dots.count) dots = dots_to_attempt(arena, run->module);
  FOR_EACH (dot, dots)
    if (pass_allows_rewrite(run, *dot)) attempt_dot(arena, *dot);
  return true;
}

const Pass scale_in_f16_pass = {
    .flag = "scale-in-f16",
    .summary = "Try a scaled dot against f16 on the f16 tensor cores first",
    .description =
        "Where one operand of a `tt.dot_scaled` is plain `fp16`, the other is scaled in f16, such "
        "that an element which f16 does not hold exactly becomes infinite. If the sum then is not "
        "finite, the dot is done again as it was. A loop that only reads, and only carries the "
        "sum, is tested once and repeated as a whole.",
    .run = scale_in_f16,
};
