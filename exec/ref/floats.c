// Elementwise kernels on floats. They widen to double, compute, and round to the result's type.
// For +, -, *, / and sqrt that is the correctly rounded result, since a double has more than twice
// the digits of any narrower type.
#include "exec/ref/elementwise.h"

#include "dialects/hints.h"
#include "utils/platform.h"

#include <float.h>
#include <math.h>

enum { CHUNK = 256 };

FOR_WIDER_VECTORS static void decode(DataType type, const uint64_t *bits, double *values,
                                     int64_t count) {
  if (type == DATA_F32)
    for (int64_t i = 0; i < count; i++) values[i] = f32_from_bits((uint32_t)bits[i]);
  else if (type == DATA_F16)
    for (int64_t i = 0; i < count; i++) values[i] = f16_to_f32((uint16_t)bits[i]);
  else if (type == DATA_BF16)
    for (int64_t i = 0; i < count; i++) values[i] = bf16_to_f32((uint16_t)bits[i]);
  else
    for (int64_t i = 0; i < count; i++) values[i] = data_to_double(type, bits[i]);
}

void ref_decode_floats(DataType type, const uint64_t *bits, double *values, int64_t count) {
  decode(type, bits, values, count);
}

static Overflow overflow_of(DataType type) {
  return data_bytes(type) == 1 ? OVERFLOW_SATURATE : OVERFLOW_IEEE;
}

// The commonest results, in loops that vectorize.
FOR_WIDER_VECTORS static void encode_f32(const double *values, uint64_t *bits, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    bits[i] = isnan(values[i]) ? INT32_MAX : f32_to_bits((float)values[i]);
}

// False if a value is no f32, and so was rounded twice.
FOR_WIDER_VECTORS static bool encode_halves(bool is_f16, const double *values, uint64_t *bits,
                                            int64_t count) {
  bool are_f32 = true;
  for (int64_t i = 0; i < count; i++) {
    float value = (float)values[i];
    are_f32 &= value == values[i];
    bits[i] = is_f16 ? f32_to_f16(value) : f32_to_bf16(value);
  }
  return are_f32;
}

static void encode_rounding(DataType type, Rounding rounding, const double *values, uint64_t *bits,
                            int64_t count) {
  FloatFormat format = data_format(type);
  Overflow overflow = overflow_of(type);
  bool is_nearest = rounding == ROUND_NEAREST_EVEN, is_half = type == DATA_F16 || type == DATA_BF16;
  if (is_nearest && type == DATA_F32) encode_f32(values, bits, count);
  else if (!is_nearest || !is_half || !encode_halves(type == DATA_F16, values, bits, count))
    for (int64_t i = 0; i < count; i++)
      bits[i] = float_encode(format, values[i], rounding, overflow);
}

void ref_encode_floats(DataType type, const double *values, uint64_t *bits, int64_t count) {
  encode_rounding(type, ROUND_NEAREST_EVEN, values, bits, count);
}

// These order -0 below +0, and give the other operand for a NaN.
static double lesser(double a, double b) {
  return isnan(b) || a < b || (a == b && signbit(a)) ? a : b;
}
static double greater(double a, double b) { return -lesser(-a, -b); }

static double multiply_add(DataType type, double a, double b, double c) {
  return type == DATA_F64 ? fma(a, b, c) : sum_to_odd(a * b, c);
}

#define REAL_KERNELS(KERNEL)                                                                       \
  KERNEL(ARITH_ADDF, a + b)                                                                        \
  KERNEL(ARITH_SUBF, a - b)                                                                        \
  KERNEL(ARITH_MULF, (a) * b)                                                                      \
  KERNEL(ARITH_DIVF, a / b)                                                                        \
  KERNEL(ARITH_REMF, fmod(a, b))                                                                   \
  KERNEL(ARITH_MINNUMF, lesser(a, b))                                                              \
  KERNEL(ARITH_MAXNUMF, greater(a, b))                                                             \
  KERNEL(ARITH_MINIMUMF, isunordered(a, b) ? NAN : lesser(a, b))                                   \
  KERNEL(ARITH_MAXIMUMF, isunordered(a, b) ? NAN : greater(a, b))                                  \
  KERNEL(ARITH_EXTF, a)                                                                            \
  KERNEL(ARITH_TRUNCF, a)                                                                          \
  KERNEL(TT_FP_TO_FP, a)                                                                           \
  KERNEL(TT_PRECISE_DIVF, a / b)                                                                   \
  KERNEL(TT_PRECISE_SQRT, sqrt(a))                                                                 \
  KERNEL(TT_CLAMPF,                                                                                \
         plan->immediate && (isnan(a) || isunordered(b, c)) ? NAN : lesser(greater(a, b), c))      \
  KERNEL(MATH_CLAMPF, isnan(a) || isunordered(b, c) ? NAN : greater(lesser(a, c), b))              \
  KERNEL(MATH_FMA, multiply_add(plan->to, a, b, c))                                                \
  KERNEL(MATH_SQRT, sqrt(a))                                                                       \
  KERNEL(MATH_RSQRT, 1 / sqrt(a))                                                                  \
  KERNEL(MATH_CBRT, cbrt(a))                                                                       \
  KERNEL(MATH_CEIL, ceil(a))                                                                       \
  KERNEL(MATH_FLOOR, floor(a))                                                                     \
  KERNEL(MATH_TRUNC, trunc(a))                                                                     \
  KERNEL(MATH_ROUND, round(a))                                                                     \
  KERNEL(MATH_ROUNDEVEN, nearbyint(a))                                                             \
  KERNEL(MATH_EXP, exp(a))                                                                         \
  KERNEL(MATH_EXP2, a < FLT_MIN_EXP - 1 && plan->immediate ? 0 : exp2(a))                          \
  KERNEL(MATH_EXPM1, expm1(a))                                                                     \
  KERNEL(MATH_LOG, log(a))                                                                         \
  KERNEL(MATH_LOG2, log2(a))                                                                       \
  KERNEL(MATH_LOG10, log10(a))                                                                     \
  KERNEL(MATH_LOG1P, log1p(a))                                                                     \
  KERNEL(MATH_POWF, pow(a, b))                                                                     \
  KERNEL(MATH_SIN, sin(a))                                                                         \
  KERNEL(MATH_COS, cos(a))                                                                         \
  KERNEL(MATH_TAN, tan(a))                                                                         \
  KERNEL(MATH_ASIN, asin(a))                                                                       \
  KERNEL(MATH_ACOS, acos(a))                                                                       \
  KERNEL(MATH_ATAN, atan(a))                                                                       \
  KERNEL(MATH_ATAN2, atan2(a, b))                                                                  \
  KERNEL(MATH_SINH, sinh(a))                                                                       \
  KERNEL(MATH_COSH, cosh(a))                                                                       \
  KERNEL(MATH_TANH, tanh(a))                                                                       \
  KERNEL(MATH_ASINH, asinh(a))                                                                     \
  KERNEL(MATH_ACOSH, acosh(a))                                                                     \
  KERNEL(MATH_ATANH, atanh(a))                                                                     \
  KERNEL(MATH_ERF, erf(a))                                                                         \
  KERNEL(MATH_ERFC, erfc(a))

#define DEFINE_KERNEL(kind, expression)                                                            \
  static void real_##kind(const Elementwise *plan, const double *const *in, double *out,           \
                          int count) {                                                             \
    for (int i = 0; i < count; i++) {                                                              \
      const double a = in[0][i], b = in[1][i], c = in[2][i];                                       \
      (void)plan, (void)b, (void)c;                                                                \
      out[i] = (expression);                                                                       \
    }                                                                                              \
  }
REAL_KERNELS(DEFINE_KERNEL)

#define LIST_KERNEL(kind, expression) [OP_##kind] = real_##kind,
static RealKernel *const REAL[OP_KIND_COUNT] = {REAL_KERNELS(LIST_KERNEL)};

static void apply_real(const Elementwise *plan, RealKernel *kernel, const Lanes *lanes) {
  double values[MAX_KERNEL_OPERANDS][CHUNK];
  double results[CHUNK];
  const double *in[MAX_KERNEL_OPERANDS];
  for (int i = 0; i < MAX_KERNEL_OPERANDS; i++) in[i] = values[i < plan->operand_count ? i : 0];
  for (int64_t start = 0; start < lanes->count; start += CHUNK) {
    int count = (int)MIN(lanes->count - start, CHUNK);
    for (int i = 0; i < plan->operand_count; i++)
      ref_decode_floats(plan->from, lanes->in[i] + start, values[i], count);
    kernel(plan, in, results, count);
    encode_rounding(plan->to, plan->rounding, results, lanes->out + start, count);
  }
}

static void compute(const Elementwise *plan, const Lanes *lanes) {
  apply_real(plan, plan->real, lanes);
}

static void sine(const Elementwise *plan, const Lanes *lanes) {
  apply_real(plan, REAL[OP_MATH_SIN], lanes);
}

static void cosine(const Elementwise *plan, const Lanes *lanes) {
  apply_real(plan, REAL[OP_MATH_COS], lanes);
}

static void raise_to_integer(const Elementwise *plan, const Lanes *lanes) {
  for (int64_t i = 0; i < lanes->count; i++) {
    double exponent = (double)sign_extend(lanes->in[1][i], plan->last_width);
    double power = pow(data_to_double(plan->from, lanes->in[0][i]), exponent);
    ref_encode_floats(plan->to, &power, &lanes->out[i], 1);
  }
}

// Tests. The immediate is the set of outcomes for which the result is true.

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8, ORDERED = LESS | EQUAL | GREATER };
enum { IS_TINY = 1, IS_NORMAL = 2, IS_INFINITE = 4, IS_NAN = 8 };

static const uint8_t OUTCOMES[] = {
    [CMPF_OEQ] = EQUAL,
    [CMPF_OGT] = GREATER,
    [CMPF_OGE] = GREATER | EQUAL,
    [CMPF_OLT] = LESS,
    [CMPF_OLE] = LESS | EQUAL,
    [CMPF_ONE] = LESS | GREATER,
    [CMPF_ORD] = ORDERED,
    [CMPF_UEQ] = UNORDERED | EQUAL,
    [CMPF_UGT] = UNORDERED | GREATER,
    [CMPF_UGE] = UNORDERED | GREATER | EQUAL,
    [CMPF_ULT] = UNORDERED | LESS,
    [CMPF_ULE] = UNORDERED | LESS | EQUAL,
    [CMPF_UNE] = UNORDERED | LESS | GREATER,
    [CMPF_UNO] = UNORDERED,
    [CMPF_ALWAYS_TRUE] = UNORDERED | ORDERED,
};

static const uint8_t CLASSES[OP_KIND_COUNT] = {
    [OP_MATH_ISFINITE] = IS_TINY | IS_NORMAL,
    [OP_MATH_ISNORMAL] = IS_NORMAL,
    [OP_MATH_ISINF] = IS_INFINITE,
    [OP_MATH_ISNAN] = IS_NAN,
};

static void compare(const Elementwise *plan, const Lanes *lanes) {
  double a[CHUNK];
  double b[CHUNK];
  for (int64_t start = 0; start < lanes->count; start += CHUNK) {
    int count = (int)MIN(lanes->count - start, CHUNK);
    ref_decode_floats(plan->from, lanes->in[0] + start, a, count);
    ref_decode_floats(plan->from, lanes->in[1] + start, b, count);
    for (int i = 0; i < count; i++) {
      unsigned outcome = (a[i] < b[i]) * LESS + (a[i] == b[i]) * EQUAL + (a[i] > b[i]) * GREATER;
      lanes->out[start + i] = (plan->immediate & (outcome ? outcome : UNORDERED)) != 0;
    }
  }
}

static void classify(const Elementwise *plan, const Lanes *lanes) {
  double least_normal =
      data_to_double(plan->from, 1ULL << float_mantissa_bits(data_format(plan->from)));
  for (int64_t i = 0; i < lanes->count; i++) {
    double value = fabs(data_to_double(plan->from, lanes->in[0][i]));
    unsigned found = value < least_normal ? IS_TINY : IS_NORMAL;
    if (!isfinite(value)) found = isnan(value) ? IS_NAN : IS_INFINITE;
    lanes->out[i] = (plan->immediate & found) != 0;
  }
}

// Casts to and from integers. The immediate says whether those are signed.

static void from_integer(const Elementwise *plan, const Lanes *lanes) {
  for (int64_t i = 0; i < lanes->count; i++) {
    uint64_t bits = lanes->in[0][i];
    int64_t value = sign_extend(bits, plan->from_width);
    bool negative = plan->immediate && value < 0;
    lanes->out[i] = float_from_integer(data_format(plan->to), negative ? -(uint64_t)value : bits,
                                       negative, ROUND_NEAREST_EVEN, overflow_of(plan->to));
  }
}

// Out of range is undefined; this saturates, and gives 0 for NaN.
static void to_integer(const Elementwise *plan, const Lanes *lanes) {
  bool is_signed = plan->immediate;
  uint64_t mask = low_mask(plan->to_width);
  uint64_t largest = mask >> is_signed;
  double limit = ldexp(1, plan->to_width - is_signed);
  for (int64_t i = 0; i < lanes->count; i++) {
    double value = data_to_double(plan->from, lanes->in[0][i]);
    uint64_t bits = 0;
    if (value >= 0) bits = value >= limit ? largest : (uint64_t)value;
    if (value < 0 && is_signed) bits = value <= -limit ? ~largest : (uint64_t)(int64_t)value;
    lanes->out[i] = bits & mask;
  }
}

static Rounding rounding_of(Op op) {
  static const Rounding FROM_ARITH[] = {
      [ARITH_ROUNDING_TO_NEAREST_EVEN] = ROUND_NEAREST_EVEN,
      [ARITH_ROUNDING_DOWNWARD] = ROUND_DOWN,
      [ARITH_ROUNDING_UPWARD] = ROUND_UP,
      [ARITH_ROUNDING_TOWARD_ZERO] = ROUND_TOWARD_ZERO,
      [ARITH_ROUNDING_TO_NEAREST_AWAY] = ROUND_NEAREST_AWAY,
  };
  if (op_kind(op) == OP_ARITH_TRUNCF) return FROM_ARITH[arith_truncf_roundingmode(op)];
  bool truncates = op_kind(op) == OP_TT_FP_TO_FP && tt_fp_to_fp_has_rounding(op) &&
                   tt_fp_to_fp_rounding(op) == FP_ROUNDING_RTZ;
  return truncates ? ROUND_TOWARD_ZERO : ROUND_NEAREST_EVEN;
}

void ref_plan_float_op(Op op, Elementwise *plan) {
  OpKind kind = op_kind(op);
  LaneKernel **kernel = &plan->kernels[0];
  plan->real = REAL[kind];
  plan->rounding = rounding_of(op);
  plan->immediate = CLASSES[kind];
  if (REAL[kind]) *kernel = compute;
  if (CLASSES[kind]) *kernel = classify;
  switch (kind) {
  case OP_MATH_EXP2:
    plan->immediate =
        plan->to != DATA_F64 && !exists(op_attr(op_root(op), KEEP_SUBNORMALS_ATTRIBUTE));
    break;
  case OP_TT_CLAMPF: plan->immediate = tt_clampf_propagate_nan(op) == PROPAGATE_NAN_ALL; break;
  case OP_MATH_FPOWI: *kernel = raise_to_integer; break;
  case OP_MATH_SINCOS:
    plan->kernels[0] = sine;
    plan->kernels[1] = cosine;
    break;
  case OP_ARITH_CMPF:
    plan->immediate = OUTCOMES[arith_cmpf_predicate(op)];
    *kernel = compare;
    break;
  case OP_ARITH_SITOFP:
  case OP_ARITH_UITOFP:
    plan->immediate = kind == OP_ARITH_SITOFP;
    *kernel = from_integer;
    break;
  case OP_ARITH_FPTOSI:
  case OP_ARITH_FPTOUI:
    plan->immediate = kind == OP_ARITH_FPTOSI;
    *kernel = to_integer;
    break;
  default: break;
  }
}
