// What an elementwise op leaves open even on exact operands: an approximation, the sign of a zero,
// the bits of a NaN, or the whole result, as of a division by zero.
#include "exec/ref/doubt.h"
#include "exec/ref/elementwise.h"

// In epsilons, for instructions and library functions that are not correctly rounded.
enum { APPROXIMATION_ERROR = 4 };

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

// Zero times infinity is NaN. A factor may be zero in one run only, and in another order the other
// factors may overflow before they meet a zero.
static void add_open_products(const Interpreter *in, const Step *step, Tensor *doubts) {
  DataType type = data_type_of(result_type(step->op, 0));
  for (int k = 0; k < 2; k++) {
    const Tensor *factor = operand(in, step, k), *other = operand(in, step, !k);
    for (int64_t i = 0; (factor->doubts || in->tracker->reassociating) && i < doubts->count; i++) {
      double radius = doubt_radius(doubt_at(factor, i));
      if (fabs(data_to_double(type, word_at(factor, i))) <= radius &&
          (radius > 0 ? isinf(data_to_double(type, word_at(other, i)))
                      : in->tracker->reassociating))
        doubts->at[i] = DOUBT_UNDEFINED;
    }
  }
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
  double tiny = fmax(ref_least_normal(computed), ref_least_normal(type) * ref_epsilon(type));
  OpKind kind = step->kind;
  // These are accurate in absolute terms, and exp(x) first rounds x * log2(e).
  bool is_absolute =
      kind == OP_MATH_LOG || kind == OP_MATH_LOG2 || kind == OP_MATH_SIN || kind == OP_MATH_COS;
  Tensor *numbers = ref_numbers_of(in, in->values[step->results.at[index]], type, doubts->count);
  for (int64_t i = 0; i < doubts->count; i++) {
    double size = fabs(reals(numbers)[i]);
    if (!isfinite(size)) continue;
    double own = size * (error + rounding) + (is_absolute ? error : 0) + (size ? tiny : 0);
    if (kind == OP_MATH_EXP && size) own += size * fabs(log(size)) * ref_epsilon(computed);
    doubts->at[i] = doubt_within(doubt_radius(doubts->at[i]) + own);
  }
  release(in, numbers);
}

// A math function may flush a subnormal operand, or the subnormal reciprocal of a divisor.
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

// A remainder that is computed by subtracting comes out as +0, whatever the dividend's sign.
static void add_open_remainders(const Interpreter *in, const Step *step, Tensor *doubts) {
  const Tensor *result = in->values[step->results.at[0]];
  uint64_t negative_zero = 1ULL << (ref_element_width(result_type(step->op, 0)) - 1);
  for (int64_t i = 0; i < doubts->count; i++)
    if (result->at[i] == negative_zero) doubts->at[i] |= DOUBT_INEXACT;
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

void ref_add_own_doubts(Interpreter *in, const Step *step, int index, Tensor *doubts) {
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
  case OP_ARITH_MULF: add_open_products(in, step, doubts); break;
  case OP_ARITH_REMF: add_open_remainders(in, step, doubts); break;
  case OP_MATH_CEIL:
  case OP_MATH_FLOOR: add_flushed_operands(in, step, doubts); break;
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
