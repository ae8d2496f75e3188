// Doubts through elementwise ops.
//
// Sums and products have formulas. Any other op is run again at the corners of its operands' ranges
// and judged by how far its results move, so that a cast or a comparison is exact again unless a
// rounding boundary or a tie is in reach. On top comes doubt_origins.c.
#include "exec/ref/doubt.h"
#include "exec/ref/elementwise.h"

enum { MAX_OPEN_OPERANDS = 3 };

double ref_epsilon(DataType type) { return ldexp(1, -float_mantissa_bits(data_format(type))); }

double ref_largest(DataType type) {
  FloatFormat format = data_format(type);
  return float_decode(format, float_encode(format, INFINITY, ROUND_TOWARD_ZERO, OVERFLOW_SATURATE));
}

double ref_least_normal(DataType type) {
  return data_to_double(type, 1ULL << float_mantissa_bits(data_format(type)));
}

Tensor *ref_numbers_of(Interpreter *in, const Tensor *tensor, DataType type, int64_t count) {
  Tensor *numbers = new_tensor(in, count);
  ref_decode_floats(type, tensor->at, reals(numbers), tensor->count);
  for (int64_t i = tensor->count; i < count; i++) numbers->at[i] = numbers->at[0];
  return numbers;
}

static double distance(double a, double b) {
  if (a == b || (isnan(a) && isnan(b))) return 0;
  return isunordered(a, b) ? INFINITY : fabs(a - b);
}

// Sums and products

typedef struct Precision {
  double epsilon, underflow, largest;
  double reordering; // Another order has other partial results, and longer chains than our tree.
} Precision;

typedef struct Term {
  double value;
  Doubt doubt;
} Term;

static bool is_fusible(Term x) { return x.doubt & DOUBT_FUSIBLE; }

static double unless_it_overflows(const Precision *p, double result, double radius) {
  return isfinite(result) && result + radius > p->largest ? INFINITY : radius;
}

static Doubt doubt_of_product(const Precision *p, Term x, Term y) {
  if (!((x.doubt | y.doubt) & DOUBT_INEXACT) && !p->reordering) return DOUBT_FUSIBLE;
  double a = fabs(x.value), b = fabs(y.value), result = a * b;
  double of_a = doubt_radius(x.doubt), of_b = doubt_radius(y.doubt);
  double rounding = p->epsilon * result + (result ? p->underflow : 0);
  double radius =
      !isfinite(result) && isfinite(of_a + of_b) ? 0 : (a + of_a) * of_b + b * of_a + rounding;
  return doubt_within(unless_it_overflows(p, result, radius)) | DOUBT_FUSIBLE;
}

static double radius_of_sum(const Precision *p, Term x, Term y) {
  double a = fabs(x.value), b = fabs(y.value), result = fabs(x.value + y.value);
  double radius = doubt_radius(x.doubt) + doubt_radius(y.doubt);
  // A product that overflows is still finite inside a fused sum.
  if ((is_fusible(x) && isinf(a)) || (is_fusible(y) && isinf(b))) return INFINITY;
  // Beside an infinity, the other terms may overflow to its opposite in another order.
  if (p->reordering && isinf(result))
    return radius + p->reordering * p->epsilon * ((isinf(a) ? 0 : a) + (isinf(b) ? 0 : b));
  if (!isfinite(result) && isfinite(radius)) return 0;
  double fused = (is_fusible(x) ? a / 2 : 0) + (is_fusible(y) ? b / 2 : 0);
  radius += p->epsilon * (result + p->reordering * (a + b) + fused) +
            ((is_fusible(x) || is_fusible(y)) && result ? p->underflow : 0);
  return unless_it_overflows(p, result, radius);
}

static Doubt doubt_of_sum(const Precision *p, Term x, Term y) {
  if (!((x.doubt | y.doubt) & (DOUBT_INEXACT | DOUBT_FUSIBLE)) && !p->reordering) return 0;
  double radius = radius_of_sum(p, x, y);
  // Past this radius the terms are so large that a partial sum may overflow, in another order.
  bool may_overflow = p->reordering && radius >= p->reordering * p->epsilon * p->largest;
  return doubt_within(may_overflow ? INFINITY : radius);
}

static void track_sum_or_product(Interpreter *in, const Step *step, Tensor *doubts) {
  const Tensor *x = operand(in, step, 0), *y = operand(in, step, 1);
  DataType type = data_type_of(result_type(step->op, 0));
  Precision p = {ref_epsilon(type), ref_least_normal(type) * ref_epsilon(type), ref_largest(type)};
  if (in->tracker->reassociating) p.reordering = data_width(type) > 16 ? 2 : 0.5;
  const double sign = step->kind == OP_ARITH_SUBF ? -1 : 1;
  Tensor *left = ref_numbers_of(in, x, type, doubts->count);
  Tensor *right = ref_numbers_of(in, y, type, doubts->count);
  for (int64_t i = 0; i < doubts->count; i++) {
    Term a = {reals(left)[i], doubt_at(x, i)}, b = {sign * reals(right)[i], doubt_at(y, i)};
    doubts->at[i] =
        step->kind == OP_ARITH_MULF ? doubt_of_product(&p, a, b) : doubt_of_sum(&p, a, b);
  }
  release(in, left);
  release(in, right);
}

static void track_select(const Interpreter *in, const Step *step, Tensor *doubts) {
  const Tensor *condition = operand(in, step, 0);
  Type type = result_type(step->op, 0);
  DataType data = data_type_of(type);
  // In another order, an argmax chooses between other indices.
  bool has_distance =
      in->tracker->reassociating ? data_is_float(data) : number_bits(element_type(type)) > 0;
  for (int64_t i = 0; i < doubts->count; i++) {
    const Tensor *taken = operand(in, step, word_at(condition, i) ? 1 : 2);
    const Tensor *other = operand(in, step, word_at(condition, i) ? 2 : 1);
    doubts->at[i] = doubt_at(taken, i);
    if (doubt_radius(doubt_at(condition, i)) == 0) continue;
    double apart =
        distance(data_to_double(data, word_at(taken, i)), data_to_double(data, word_at(other, i)));
    double radius = fmax(doubt_radius(doubts->at[i]), apart + doubt_radius(doubt_at(other, i)));
    doubts->at[i] = has_distance ? doubt_within(radius) : DOUBT_UNDEFINED;
  }
}

// Corners

// An operand with a range: its values at either end.
typedef struct {
  Slot slot;
  Tensor *own, *ends[2];
} Range;

static uint64_t moved_integer(DataType type, uint64_t bits, double by) {
  if (type == DATA_I1) return by == 0 ? bits : by > 0;
  bool fits = fabs(by) < 0x1p62;
  return fits ? (bits + (uint64_t)(int64_t)by) & low_mask(data_width(type)) : bits;
}

static Tensor *range_end(Interpreter *in, const Tensor *tensor, DataType type, double direction) {
  Tensor *end = new_tensor(in, tensor->count);
  if (!data_is_float(type)) {
    for (int64_t i = 0; i < end->count; i++)
      end->at[i] =
          moved_integer(type, tensor->at[i], direction * doubt_radius(tensor->doubts->at[i]));
    return end;
  }
  Tensor *numbers = ref_numbers_of(in, tensor, type, tensor->count);
  for (int64_t i = 0; i < end->count; i++) {
    double radius = doubt_radius(tensor->doubts->at[i]);
    if (radius > 0 && isfinite(radius)) reals(numbers)[i] += direction * radius;
    else if (reals(numbers)[i] == 0) reals(numbers)[i] = direction * 0;
  }
  ref_encode_floats(type, reals(numbers), end->at, end->count);
  release(in, numbers);
  for (int64_t i = 0; i < end->count; i++) // A NaN keeps its payload.
    if (!(tensor->doubts->at[i] & DOUBT_INEXACT)) end->at[i] = tensor->at[i];
  return end;
}

// Whether the op's extremes over ranges of such operands lie at the corners.
static bool has_corners(const Step *step, Type type) {
  DataType data = data_type_of(type);
  switch (step->kind) {
  case OP_TT_EXTERN_ELEMENTWISE: return data_is_float(data) && step->is_lanewise;
  case OP_TT_ELEMENTWISE_INLINE_ASM:
    return data_is_float(data) && tt_elementwise_inline_asm_pure(step->op);
  case OP_ARITH_REMF: return false;
  case OP_ARITH_ADDI:
  case OP_ARITH_SUBI:
  case OP_ARITH_MULI:
  case OP_ARITH_MINSI:
  case OP_ARITH_MAXSI:
  case OP_ARITH_CMPI:
  case OP_ARITH_EXTSI:
  case OP_ARITH_TRUNCI:
  case OP_ARITH_BITCAST:
  case OP_TT_BITCAST:
  case OP_ARITH_SITOFP: return true;
  default: return data_is_float(data) || data == DATA_I1;
  }
}

// Gives the number of ranges. An element that corners cannot bound gets an infinite radius.
static int find_ranges(Interpreter *in, const Step *step, Range *ranges, Tensor *doubts) {
  int count = 0;
  for (int k = 0; k < step->operands.count; k++) {
    Tensor *tensor = operand(in, step, k);
    if (!tensor->doubts) continue;
    DataType type = data_type_of(operand_type(step->op, k));
    bool bounds = has_corners(step, operand_type(step->op, k)) && count < MAX_OPEN_OPERANDS;
    bool is_new = false;
    for (int64_t i = 0; i < doubts->count; i++) {
      double radius = doubt_radius(doubt_at(tensor, i));
      is_new |= (doubt_at(tensor, i) & DOUBT_INEXACT) != 0;
      doubts->at[i] |= doubt_at(tensor, i) & DOUBT_INEXACT;
      if (radius > 0 && (!bounds || (radius >= 0x1p62 && type != DATA_I1 && !data_is_float(type)) ||
                         (isinf(radius) && type != DATA_I1)))
        doubts->at[i] = DOUBT_UNDEFINED;
    }
    for (int j = 0; j < count; j++) is_new &= ranges[j].slot != step->operands.at[k];
    if (is_new && bounds)
      ranges[count++] = (Range){step->operands.at[k],
                                retain(tensor),
                                {range_end(in, tensor, type, -1), range_end(in, tensor, type, 1)}};
  }
  return count;
}

static void widen_to_reach(const Tensor *own, const Tensor *moved, DataType type, Tensor *doubts) {
  for (int64_t i = 0; i < own->count; i++) {
    if (own->at[i] == moved->at[i]) continue;
    double apart = distance(data_to_double(type, own->at[i]), data_to_double(type, moved->at[i]));
    if (apart > doubt_radius(doubts->at[i])) doubts->at[i] = doubt_within(apart);
  }
}

static bool track_corners(Interpreter *in, const Step *step, int index, Tensor *doubts) {
  Range ranges[MAX_OPEN_OPERANDS];
  int count = find_ranges(in, step, ranges, doubts);
  DataType type = data_type_of(result_type(step->op, index));
  Tensor *results[step->results.count];
  for (int i = 0; i < step->results.count; i++)
    results[i] = retain(in->values[step->results.at[i]]);
  bool ran = true;
  for (int corner = 0; ran && count > 0 && corner < 1 << count; corner++) {
    for (int j = 0; j < count; j++)
      set_slot(in, ranges[j].slot, retain(ranges[j].ends[corner >> j & 1]));
    ran = step->run_untracked(in, step);
    if (ran) widen_to_reach(results[index], in->values[step->results.at[index]], type, doubts);
  }
  for (int j = 0; j < count; j++) {
    set_slot(in, ranges[j].slot, ranges[j].own);
    release(in, ranges[j].ends[0]);
    release(in, ranges[j].ends[1]);
  }
  for (int i = 0; i < step->results.count; i++) give(in, step, i, results[i]);
  const Tensor *own = results[index];
  for (int64_t i = 0; i < doubts->count; i++) {
    bool is_zero = data_is_float(type) && (own->at[i] & low_mask(data_width(type) - 1)) == 0;
    if (doubt_radius(doubts->at[i]) == 0 && !is_zero) doubts->at[i] = 0;
    if (step->kind == OP_ARITH_NEGF)
      doubts->at[i] |= doubt_at(operand(in, step, 0), i) & DOUBT_FUSIBLE;
  }
  return ran;
}

// Order

static bool is_uniform(const Tensor *tensor) {
  for (int64_t i = 1; i < tensor->count; i++)
    if (tensor->at[i] != tensor->at[0]) return false;
  return true;
}

// An unordered tensor stays one only if it meets nothing that differs from place to place.
static void add_order(const Interpreter *in, const Step *step, Tensor *doubts) {
  const Tensor *shuffled = NULL;
  for (int k = 0; k < step->operands.count; k++)
    if (doubt_at(operand(in, step, k), 0) & DOUBT_UNORDERED) shuffled = operand(in, step, k);
  if (!shuffled) return;
  bool survives = true;
  for (int k = 0; k < step->operands.count; k++)
    survives &= operand(in, step, k) == shuffled || is_uniform(operand(in, step, k));
  for (int64_t i = 0; i < doubts->count; i++)
    doubts->at[i] = survives ? doubts->at[i] | DOUBT_UNORDERED : DOUBT_UNDEFINED;
}

bool ref_track_elementwise(Interpreter *in, const Step *step) {
  OpKind kind = step->kind;
  for (int index = 0; index < step->results.count; index++) {
    Tensor *doubts = filled_tensor(in, in->values[step->results.at[index]]->count, 0);
    if (kind == OP_ARITH_ADDF || kind == OP_ARITH_SUBF || kind == OP_ARITH_MULF)
      track_sum_or_product(in, step, doubts);
    else if (kind == OP_ARITH_SELECT) track_select(in, step, doubts);
    else if (!track_corners(in, step, index, doubts)) return false;
    ref_add_own_doubts(in, step, index, doubts);
    add_order(in, step, doubts);
    ref_set_doubts(in, step, index, doubts);
  }
  return true;
}
