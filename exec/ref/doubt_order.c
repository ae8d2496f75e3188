// A reduction may combine its elements in any order, and a scan may group them in any way. Some
// inputs break that promise of the combiner's: a NaN in an argmax, or unsorted keys in a segmented
// scan. So the op runs once more in another order, and a result that moves is undefined. It is so
// as a whole, since a third order may move other elements of it.
#include "exec/ref/combine.h"
#include "exec/ref/doubt.h"
#include "ir/bridge/core.h"
#include "ir/rewrite.h"

// The verifier gives the op a result for each operand, which the analyzer cannot see.
// NOLINTBEGIN(clang-analyzer-security.ArrayBound, clang-analyzer-core.*)

static bool may_be_equal(DataType type, const Tensor *a, const Tensor *b, int64_t i) {
  if (a->at[i] == b->at[i]) return true;
  double x = data_to_double(type, a->at[i]), y = data_to_double(type, b->at[i]);
  double reach = doubt_radius(doubt_at(a, i)) + doubt_radius(doubt_at(b, i));
  bool is_inexact = (doubt_at(a, i) | doubt_at(b, i)) & DOUBT_INEXACT;
  return (isnan(x) && isnan(y)) || isinf(reach) || (is_inexact && fabs(x - y) <= reach);
}

// Takes `other`.
static void compare(Interpreter *in, const Step *step, int index, const Tensor *own, Tensor *other,
                    bool *moves) {
  DataType type = data_type_of(result_type(step->op, index));
  for (int64_t i = 0; i < own->count && !moves[index]; i++)
    moves[index] = !may_be_equal(type, own, other, i);
  release(in, other);
}

static bool combine_at(Interpreter *in, const Step *step, Tensor **tensors, const Walk *left,
                       const Walk *right, Tensor **results) {
  int count = step->operands.count;
  Tensor *pairs[2 * count];
  for (int i = 0; i < count; i++) {
    pairs[i] = ref_take(in, tensors[i], left);
    pairs[count + i] = ref_take(in, tensors[i], right);
  }
  return ref_combine(in, step, pairs, shape_elements(&left->shape), results);
}

// Folds the axis in halves, where the op itself takes neighbours, and tries each pair both ways.
static bool reduce_by_halves(Interpreter *in, const Step *step, Tensor **partial, bool *moves) {
  AroundAxis around = ((const Combining *)step->plan)->around;
  int count = step->operands.count;
  Tensor *folded[count], *swapped[count];
  for (int64_t half = around.size / 2 * around.inner; half >= around.inner; half /= 2) {
    Walk low = run_walk(0, around.outer, 2 * half, half), high = low;
    high.start = half;
    if (!combine_at(in, step, partial, &low, &high, folded) ||
        !combine_at(in, step, partial, &high, &low, swapped))
      return false;
    for (int i = 0; i < count; i++) {
      compare(in, step, i, folded[i], swapped[i], moves);
      release(in, partial[i]);
      partial[i] = folded[i];
    }
  }
  return true;
}

// Each total takes in the one 1, 2, 4 and more places before it, as the lanes of a warp do.
static bool scan_by_distance(Interpreter *in, const Step *step, Tensor **totals) {
  const Combining *plan = step->plan;
  int64_t length = plan->around.size * plan->around.inner;
  Tensor *combined[step->operands.count];
  for (int64_t distance = plan->around.inner; distance < length; distance *= 2) {
    Walk earlier = run_walk(0, plan->around.outer, length, length - distance), later = earlier;
    (plan->reverse ? &earlier : &later)->start = distance;
    if (!combine_at(in, step, totals, &earlier, &later, combined)) return false;
    for (int i = 0; i < step->operands.count; i++) {
      ref_put(in, totals[i], &later, combined[i]);
      release(in, combined[i]);
    }
  }
  return true;
}

// The doubts of a plain sum or maximum already allow for any order.
static bool is_one_commutative_op(const Step *step) {
  Code code = step->regions->at[0];
  return code.steps.count == 2 && op_is_commutative(code.steps.at[0].op);
}

static bool has_both_signs(const Tensor *tensor, DataType type) {
  bool above = false, below = false;
  for (int64_t i = 0; i < tensor->count; i++) {
    above |= data_to_double(type, tensor->at[i]) > 0;
    below |= data_to_double(type, tensor->at[i]) < 0;
  }
  return above && below;
}

// Welford's combiner divides by a sum of weights. If they have both signs, that is zero in some
// order, which two tries are unlikely to find.
static bool divides_by_cancelling_sum(const Interpreter *in, const Step *step) {
  Block body = op_body(step->op, 0);
  FOR_OPS (op, body) {
    Op sum = op_kind(op) == OP_ARITH_DIVF ? defined_by(op_operand(op, 1), OP_ARITH_ADDF) : NO_OP;
    for (int i = 0; exists(sum) && i < step->operands.count; i++)
      if (same(op_operand(last_op(body), i), op_result(sum, 0)) &&
          has_both_signs(operand(in, step, i), data_type_of(result_type(sum, 0))))
        return true;
  }
  return false;
}

bool ref_track_order(Interpreter *in, const Step *step) {
  if (!((const Combining *)step->plan)->lanewise || is_one_commutative_op(step)) return true;
  int count = step->operands.count;
  Tensor *others[count];
  bool moves[count], cancels = divides_by_cancelling_sum(in, step);
  Walk all = run_walk(0, 1, 0, operand(in, step, 0)->count);
  for (int i = 0; i < count; i++) {
    others[i] = ref_take(in, operand(in, step, i), &all);
    moves[i] = cancels;
  }
  if (!(step->kind == OP_TT_SCAN ? scan_by_distance(in, step, others)
                                 : reduce_by_halves(in, step, others, moves)))
    return false;
  for (int i = 0; i < count; i++) {
    const Tensor *own = in->values[step->results.at[i]];
    compare(in, step, i, own, others[i], moves);
    if (moves[i]) ref_set_doubts(in, step, i, filled_tensor(in, own->count, DOUBT_UNDEFINED));
  }
  return true;
}

// NOLINTEND(clang-analyzer-security.ArrayBound, clang-analyzer-core.*)
