// Doubts through elementwise ops.
//
// Sums and products have formulas. Any other op is run again at the corners of its operands' ranges
// and judged by how far its results move, so that a cast or a comparison is exact again unless a
// rounding boundary or a tie is in reach. On top comes what the op itself leaves open.
#include "exec/ref/doubt.h"
#include "exec/ref/elementwise.h"

enum { MAX_OPEN_OPERANDS = 3 };

// In epsilons, for instructions and library functions that are not correctly rounded.
enum { APPROXIMATION_ERROR = 4 };

double ref_epsilon(DataType type) { return ldexp(1, -float_mantissa_bits(data_format(type))); }

double ref_largest(DataType type) {
  FloatFormat format = data_format(type);
  return float_decode(format, float_encode(format, INFINITY, ROUND_TOWARD_ZERO, OVERFLOW_SATURATE));
}

static double least_normal(DataType type) {
  return data_to_double(type, 1ULL << float_mantissa_bits(data_format(type)));
}

static uint64_t word_at(const Tensor *tensor, int64_t i) {
  return tensor->at[tensor->count > 1 ? i : 0];
}

// `count` doubles, held in a tensor that the caller releases.
static Tensor *numbers_of(Interpreter *in, const Tensor *tensor, DataType type, int64_t count) {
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

static void track_sum_or_product(Interpreter *in, const Step *step, Tensor *doubts) {
  const Tensor *x = operand(in, step, 0);
  const Tensor *y = operand(in, step, 1);
  DataType type = data_type_of(result_type(step->op, 0));
  const double epsilon = ref_epsilon(type);
  const double underflow = least_normal(type) * epsilon;
  const double largest = ref_largest(type);
  const bool multiplies = step->kind == OP_ARITH_MULF;
  const double sign = step->kind == OP_ARITH_SUBF ? -1 : 1;
  // Another order has other partial results, and longer chains than our tree.
  const double reordering = !in->tracker->reassociating ? 0 : data_width(type) > 16 ? 2 : 0.5;
  Tensor *left = numbers_of(in, x, type, doubts->count);
  Tensor *right = numbers_of(in, y, type, doubts->count);
  for (int64_t i = 0; i < doubts->count; i++) {
    Doubt of_a = doubt_at(x, i);
    Doubt of_b = doubt_at(y, i);
    double a = fabs(reals(left)[i]);
    double b = fabs(reals(right)[i]);
    double result = multiplies ? a * b : fabs(reals(left)[i] + sign * reals(right)[i]);
    double radius = doubt_radius(of_a) + doubt_radius(of_b);
    Doubt inexact = (of_a | of_b) & (multiplies ? DOUBT_INEXACT : DOUBT_INEXACT | DOUBT_FUSIBLE);
    // A product that overflows is still finite inside a fused sum.
    if (!multiplies && ((of_a & DOUBT_FUSIBLE && isinf(a)) || (of_b & DOUBT_FUSIBLE && isinf(b))))
      radius = INFINITY;
    else if (!isfinite(result) && isfinite(radius)) radius = 0;
    else if (multiplies)
      radius = (a + doubt_radius(of_a)) * doubt_radius(of_b) + b * doubt_radius(of_a) +
               (inexact || reordering ? epsilon * result + (result ? underflow : 0) : 0);
    else
      radius += epsilon * (result + reordering * (a + b) + (of_a & DOUBT_FUSIBLE ? a / 2 : 0) +
                           (of_b & DOUBT_FUSIBLE ? b / 2 : 0)) +
                ((of_a | of_b) & DOUBT_FUSIBLE && result ? underflow : 0);
    if (isfinite(result) && result + radius > largest) radius = INFINITY; // It may overflow.
    doubts->at[i] =
        (inexact || reordering ? doubt_within(radius) : 0) | (multiplies ? DOUBT_FUSIBLE : 0);
  }
  release(in, left);
  release(in, right);
}

static void track_select(const Interpreter *in, const Step *step, Tensor *doubts) {
  const Tensor *condition = operand(in, step, 0);
  Type type = result_type(step->op, 0);
  bool has_distance = number_bits(element_type(type)) > 0;
  DataType data = data_type_of(type);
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
  Tensor *numbers = numbers_of(in, tensor, type, tensor->count);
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

// What the op itself leaves open

// Ranges that overlap may be equal, though no two of their ends are.
static void add_near_ties(const Interpreter *in, const Step *step, Tensor *doubts) {
  const Tensor *x = operand(in, step, 0);
  const Tensor *y = operand(in, step, 1);
  if (x == y || (!x->doubts && !y->doubts)) return;
  DataType type = data_type_of(operand_type(step->op, 0));
  for (int64_t i = 0; i < doubts->count; i++) {
    double reach = doubt_radius(doubt_at(x, i)) + doubt_radius(doubt_at(y, i));
    if (fabs(data_to_double(type, word_at(x, i)) - data_to_double(type, word_at(y, i))) < reach)
      doubts->at[i] = DOUBT_UNDEFINED;
  }
}

// A NaN loses every comparison, so which element a reduction picks then depends on its order.
static void add_unordered_nans(const Interpreter *in, const Step *step, Tensor *doubts) {
  const Tensor *x = operand(in, step, 0);
  const Tensor *y = operand(in, step, 1);
  DataType type = data_type_of(operand_type(step->op, 0));
  for (int64_t i = 0; in->tracker->reassociating && x != y && i < doubts->count; i++)
    if (isunordered(data_to_double(type, word_at(x, i)), data_to_double(type, word_at(y, i))))
      doubts->at[i] = DOUBT_UNDEFINED;
}

static bool is_undefined(OpKind kind, const Elementwise *plan, uint64_t a, uint64_t b) {
  switch (kind) {
  case OP_ARITH_SHLI:
  case OP_ARITH_SHRUI:
  case OP_ARITH_SHRSI: return b >= (uint64_t)plan->from_width;
  case OP_ARITH_FPTOUI: {
    double value = data_to_double(plan->from, a);
    return !(value > -1 && value < ldexp(1, plan->to_width));
  }
  case OP_ARITH_FPTOSI: {
    double whole = trunc(data_to_double(plan->from, a));
    double limit = ldexp(1, plan->to_width - 1);
    return !(whole >= -limit && whole < limit);
  }
  case OP_ARITH_DIVUI:
  case OP_ARITH_REMUI:
  case OP_ARITH_CEILDIVUI: return b == 0;
  default: // The most negative number has no opposite.
    return b == 0 || (b == low_mask(plan->from_width) && a == 1ULL << (plan->from_width - 1));
  }
}

static void add_undefined(const Interpreter *in, const Step *step, Tensor *doubts) {
  const Tensor *x = operand(in, step, 0);
  const Tensor *y = operand(in, step, step->operands.count - 1);
  for (int64_t i = 0; i < doubts->count; i++)
    if (is_undefined(step->kind, step->plan, word_at(x, i), word_at(y, i)))
      doubts->at[i] = DOUBT_UNDEFINED;
}

// Narrow types are computed in f32 and rounded again; f32's approximations may flush subnormals.
static void add_approximation(Interpreter *in, const Step *step, int index, Tensor *doubts) {
  DataType type = data_type_of(result_type(step->op, index));
  if (!data_is_float(type)) return;
  DataType computed = type == DATA_F64 ? type : DATA_F32;
  double error = APPROXIMATION_ERROR * ref_epsilon(computed);
  double rounding = type == computed ? 0 : ref_epsilon(type);
  double tiny = fmax(least_normal(computed), least_normal(type) * ref_epsilon(type));
  OpKind kind = step->kind;
  // These are accurate in absolute terms, and exp(x) first rounds x * log2(e).
  bool is_absolute =
      kind == OP_MATH_LOG || kind == OP_MATH_LOG2 || kind == OP_MATH_SIN || kind == OP_MATH_COS;
  Tensor *numbers = numbers_of(in, in->values[step->results.at[index]], type, doubts->count);
  for (int64_t i = 0; i < doubts->count; i++) {
    double size = fabs(reals(numbers)[i]);
    if (!isfinite(size)) continue;
    double own = size * (error + rounding) + (is_absolute ? error : 0) + (size ? tiny : 0);
    if (kind == OP_MATH_EXP && size) own += size * fabs(log(size)) * ref_epsilon(computed);
    doubts->at[i] = doubt_within(doubt_radius(doubts->at[i]) + own);
  }
  release(in, numbers);
}

// An approximation may flush a subnormal operand, or the subnormal reciprocal of a divisor.
static void add_flushed_operands(const Interpreter *in, const Step *step, Tensor *doubts) {
  for (int k = 0; k < step->operands.count; k++) {
    DataType type = data_type_of(operand_type(step->op, k));
    bool is_divisor = step->kind == OP_ARITH_DIVF && k == 1;
    for (int64_t i = 0; (type == DATA_F32 || type == DATA_BF16) && i < doubts->count; i++) {
      double size = fabs(data_to_double(type, word_at(operand(in, step, k), i)));
      if ((size > 0 && size < FLT_MIN) || (is_divisor && isfinite(size) && 1 / size < FLT_MIN))
        doubts->at[i] = DOUBT_UNDEFINED;
    }
  }
}

static bool is_approximate(const Step *step) {
  switch (step->kind) {
  case OP_ARITH_DIVF:
  case OP_MATH_SQRT: return data_type_of(result_type(step->op, 0)) != DATA_F64;
  case OP_TT_EXTERN_ELEMENTWISE: return true;
  case OP_TT_ELEMENTWISE_INLINE_ASM:
    return strstr(tt_elementwise_inline_asm_asm_string(step->op), ".approx") != NULL;
  case OP_MATH_ABSF:
  case OP_MATH_FMA:
  case OP_MATH_CEIL:
  case OP_MATH_FLOOR:
  case OP_MATH_TRUNC:
  case OP_MATH_ROUND:
  case OP_MATH_ROUNDEVEN: return false;
  default: return strncmp(op_kind_name(step->kind), "math.", strlen("math.")) == 0;
  }
}

// Of a minimum or a maximum.
static void add_open_zeros(const Interpreter *in, const Step *step, Tensor *doubts) {
  const Tensor *result = in->values[step->results.at[0]];
  uint64_t sign = 1ULL << (ref_element_width(result_type(step->op, 0)) - 1);
  for (int k = 0; k < step->operands.count; k++)
    for (int64_t i = 0; i < doubts->count; i++)
      if (!(result->at[i] & ~sign) && word_at(operand(in, step, k), i) == (result->at[i] ^ sign))
        doubts->at[i] |= DOUBT_INEXACT;
}

// For an op that shows the bits of its last operand. Those of a NaN that arithmetic made are open.
static void add_open_nans(const Interpreter *in, const Step *step, Tensor *doubts) {
  int last = step->operands.count - 1;
  DataType type = data_type_of(operand_type(step->op, last));
  if (!data_is_float(type)) return;
  uint64_t made = float_encode(data_format(type), NAN, ROUND_NEAREST_EVEN, OVERFLOW_IEEE);
  for (int64_t i = 0; i < doubts->count; i++)
    if (word_at(operand(in, step, last), i) == made) doubts->at[i] = DOUBT_UNDEFINED;
}

// Even an undefined integer gives zero with a zero.
static void drop_absorbed(const Interpreter *in, const Step *step, Tensor *doubts) {
  for (int k = 0; k < step->operands.count; k++)
    for (int64_t i = 0; i < doubts->count; i++)
      if (!word_at(operand(in, step, k), i) && !doubt_at(operand(in, step, k), i))
        doubts->at[i] = 0;
}

static void add_own_doubts(Interpreter *in, const Step *step, int index, Tensor *doubts) {
  switch (step->kind) {
  case OP_ARITH_MINNUMF:
  case OP_ARITH_MAXNUMF:
  case OP_ARITH_MINIMUMF:
  case OP_ARITH_MAXIMUMF:
  case OP_TT_CLAMPF:
  case OP_MATH_CLAMPF: add_open_zeros(in, step, doubts); break;
  case OP_ARITH_BITCAST:
  case OP_TT_BITCAST:
  case OP_MATH_COPYSIGN: add_open_nans(in, step, doubts); break;
  case OP_ARITH_MULI:
  case OP_ARITH_ANDI: drop_absorbed(in, step, doubts); break;
  case OP_ARITH_CMPF:
    add_unordered_nans(in, step, doubts);
    add_near_ties(in, step, doubts);
    break;
  case OP_ARITH_CMPI: add_near_ties(in, step, doubts); break;
  case OP_ARITH_SHLI:
  case OP_ARITH_SHRUI:
  case OP_ARITH_SHRSI:
  case OP_ARITH_FPTOUI:
  case OP_ARITH_FPTOSI:
  case OP_ARITH_DIVUI:
  case OP_ARITH_REMUI:
  case OP_ARITH_CEILDIVUI:
  case OP_ARITH_DIVSI:
  case OP_ARITH_REMSI:
  case OP_ARITH_CEILDIVSI:
  case OP_ARITH_FLOORDIVSI: add_undefined(in, step, doubts); break;
  default:
    if (!is_approximate(step)) break;
    add_approximation(in, step, index, doubts);
    add_flushed_operands(in, step, doubts);
  }
}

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
    add_own_doubts(in, step, index, doubts);
    add_order(in, step, doubts);
    ref_set_doubts(in, step, index, doubts);
  }
  return true;
}
