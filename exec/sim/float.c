// Floating-point arithmetic. An operation works on doubles and its result is rounded to the
// instruction's format; a double is wide enough for that to be the correctly rounded sum, product,
// quotient or root. Directed roundings are the host's. An approximate instruction gives the
// correctly rounded value, which is within its error bound.
#include "exec/sim/reals.h"

#include <fenv.h>

typedef struct {
  const Modifiers *modifiers;
  FloatFormat format;
  double a, b, c;
} Reals;

typedef double RealFunction(Reals x);

// In mixed precision (add.f32.f16), the last source has the result's type and the others the
// second.
static double read_element(const Step *step, int source, unsigned lane, int element) {
  const Modifiers *modifiers = step->modifiers;
  bool is_last = source == step->instruction->source_count - 1;
  const PtxType *type = &modifiers->types[is_last ? 0 : modifiers->type_count - 1];
  return read_real(type->format, element_of(type, step->in[source][lane], element),
                   has_flag(modifiers, FLAG_FTZ));
}

static uint64_t compute_element(const Step *step, RealFunction *compute, unsigned lane,
                                int element) {
  const Modifiers *modifiers = step->modifiers;
  FloatFormat format = modifiers->types[0].format;
  double sources[3] = {0};
  for (int i = 0; i < MIN(step->instruction->source_count, COUNT_OF(sources)); i++)
    sources[i] = read_element(step, i, lane, element);
  double value = compute((Reals){modifiers, format, sources[0], sources[1], sources[2]});
  uint64_t bits = write_real(format, clamp_real(modifiers, value));
  return has_flag(modifiers, FLAG_FTZ) ? flush_bits(format, bits) : bits;
}

// Not inlined, so that no arithmetic can move past the changes of rounding mode.
static __attribute__((noinline)) void compute_lanes(Step *step, RealFunction *compute) {
  const PtxType *type = &step->modifiers->types[0];
  FOR_LANES (lane, step->lanes) {
    uint64_t bits = compute_element(step, compute, lane, 0);
    if (type->elements == 2) bits |= compute_element(step, compute, lane, 1) << element_bits(type);
    step->out[0][lane] = bits;
  }
}

static bool any_reals(Step *step, RealFunction *compute) {
  static const int host_modes[] = {
      [ROUND_TOWARD_ZERO] = FE_TOWARDZERO, [ROUND_DOWN] = FE_DOWNWARD, [ROUND_UP] = FE_UPWARD};
  Rounding rounding = step->modifiers->rounding;
  if (rounding != ROUND_NEAREST_EVEN) fesetround(host_modes[rounding]);
  compute_lanes(step, compute);
  if (rounding != ROUND_NEAREST_EVEN) fesetround(FE_TONEAREST);
  return true;
}

// Plain f32 is most of all floating-point work, so it has a loop of its own for each operation.
static inline __attribute__((always_inline)) bool each_real(Step *step, RealFunction *compute) {
  const Modifiers *modifiers = step->modifiers;
  const PtxType *type = &modifiers->types[0];
  if (type->format != FLOAT_F32 || type->elements > 1 || modifiers->type_count > 1 ||
      modifiers->rounding != ROUND_NEAREST_EVEN || has_flag(modifiers, FLAG_SAT))
    return any_reals(step, compute);
  const uint64_t *a = step->in[0], *b = step->in[1], *c = step->in[2];
  const bool flush = has_flag(modifiers, FLAG_FTZ);
  FOR_LANES (lane, step->lanes) {
    Reals x = {modifiers, FLOAT_F32, read_real(FLOAT_F32, a[lane], flush),
               read_real(FLOAT_F32, b[lane], flush), read_real(FLOAT_F32, c[lane], flush)};
    uint64_t bits = write_real(FLOAT_F32, compute(x));
    step->out[0][lane] = flush ? flush_bits(FLOAT_F32, bits) : bits;
  }
  return true;
}

// Like LANEWISE, for each element of a float type.
#define ON_REALS(name)                                                                             \
  static inline double name(Reals x);                                                              \
  static bool run_##name(Step *step) { return each_real(step, name); }                             \
  static inline double name(Reals x)

ON_REALS(add) { return x.a + x.b; }
ON_REALS(subtract) { return x.a - x.b; }
ON_REALS(multiply) { return x.a * x.b; }
ON_REALS(divide) { return x.a / x.b; }
ON_REALS(reciprocal) { return 1 / x.a; }
ON_REALS(root) { return sqrt(x.a); }
ON_REALS(reciprocal_root) { return 1 / sqrt(x.a); }
ON_REALS(sine) { return sin(x.a); }
ON_REALS(cosine) { return cos(x.a); }
ON_REALS(logarithm) { return log2(x.a); }
ON_REALS(exponential) { return exp2(x.a); }
ON_REALS(hyperbolic_tangent) { return tanh(x.a); }

ON_REALS(fused) {
  if (x.format == FLOAT_F32) return fmaf((float)x.a, (float)x.b, (float)x.c);
  return x.format == FLOAT_F64 ? fma(x.a, x.b, x.c) : sum_to_odd(x.a * x.b, x.c);
}

// It multiplies by a reciprocal, which is flushed to zero for the largest divisors.
ON_REALS(divide_roughly) { return fabs(x.b) > 0x1p126 ? x.a * copysign(0, x.b) : x.a / x.b; }

// These two read and write only the upper word of an f64.
static double upper_word(double value) {
  const uint64_t upper = ~low_mask(32), nan = INT64_MAX;
  return f64_from_bits((isnan(value) ? nan : f64_to_bits(value)) & upper);
}

ON_REALS(coarse_reciprocal) { return upper_word(1 / upper_word(x.a)); }
ON_REALS(coarse_reciprocal_root) { return upper_word(1 / sqrt(upper_word(x.a))); }

static inline double pick(const Modifiers *modifiers, double (*choose)(double, double), double a,
                          double b) {
  if (has_flag(modifiers, FLAG_NAN) && (isnan(a) || isnan(b))) return NAN;
  double chosen = has_flag(modifiers, FLAG_ABS) ? choose(fabs(a), fabs(b)) : choose(a, b);
  return has_flag(modifiers, FLAG_XORSIGN) && !signbit(a) != !signbit(b) ? -chosen : chosen;
}

ON_REALS(minimum) { return pick(x.modifiers, real_min, x.a, x.b); }
ON_REALS(maximum) { return pick(x.modifiers, real_max, x.a, x.b); }
ON_REALS(minimum_of_three) { return pick(x.modifiers, real_min, minimum(x), x.c); }
ON_REALS(maximum_of_three) { return pick(x.modifiers, real_max, maximum(x), x.c); }

// The sign instructions leave a NaN's payload alone.

static uint64_t sign_bits(const PtxType *type) {
  return 1ULL << (type->bits - 1) | 1ULL << (element_bits(type) - 1);
}

static uint64_t flushed_source(Inputs x) {
  if (!has_flag(x.modifiers, FLAG_FTZ)) return x.a;
  uint64_t low = flush_bits(x.type->format, x.a);
  if (x.type->elements == 1) return low;
  return (uint16_t)low | flush_bits(x.type->format, x.a >> 16) << 16; // only f16x2 has .ftz
}

LANEWISE(negate) { return flushed_source(x) ^ sign_bits(x.type); }
LANEWISE(absolute) { return flushed_source(x) & ~sign_bits(x.type); }
LANEWISE(copy_sign) { return (x.a & sign_bits(x.type)) | (x.b & ~sign_bits(x.type)); }

#define HALVES "f16|f16x2"
#define BRAIN_HALVES "bf16|bf16x2"

#define ARITHMETIC_FORMS(opcode, run)                                                              \
  FORM(opcode " " ROUNDINGS "? ftz? sat? f32", BINARY, run),                                       \
      FORM(opcode " " ROUNDINGS "? ftz? f32x2", BINARY, run),                                      \
      FORM(opcode " " ROUNDINGS "? f64", BINARY, run),                                             \
      FORM(opcode " rn? ftz? sat? " HALVES, BINARY, run),                                          \
      FORM(opcode " rn? " BRAIN_HALVES, BINARY, run, .since = {90, 78})

#define EXTREME_FORMS(opcode, run, run_of_three)                                                   \
  FORM(opcode " ftz? NaN? f32", BINARY, run),                                                      \
      FORM(opcode " ftz? NaN? abs? f32", TERNARY, run_of_three, .since = {100, 88}),               \
      FORM(opcode " f64", BINARY, run),                                                            \
      FORM(opcode " ftz? NaN? " HALVES, BINARY, run, .since = {80, 70}),                           \
      FORM(opcode " NaN? " BRAIN_HALVES, BINARY, run),                                             \
      FORM(opcode " ftz? NaN? xorsign abs f32|" HALVES, BINARY, run),                              \
      FORM(opcode " NaN? xorsign abs " BRAIN_HALVES, BINARY, run)

const Form ptx_float_forms[] = {
    ARITHMETIC_FORMS("add", run_add),
    ARITHMETIC_FORMS("sub", run_subtract),
    ARITHMETIC_FORMS("mul", run_multiply),
    FORM("add " ROUNDINGS "? sat? f32 f16|bf16", "=0 1 0", run_add, .since = {100, 86}),
    FORM("sub " ROUNDINGS "? sat? f32 f16|bf16", "=0 1 0", run_subtract, .since = {100, 86}),
    FORM("fma " ROUNDINGS " sat? f32 f16|bf16", "=0 1 1 0", run_fused, .since = {100, 86}),
    FORM("fma " ROUNDINGS " ftz? sat? f32", TERNARY, run_fused),
    FORM("fma " ROUNDINGS " ftz? f32x2", TERNARY, run_fused),
    FORM("fma " ROUNDINGS " f64", TERNARY, run_fused),
    FORM("fma rn ftz? sat|relu? " HALVES, TERNARY, run_fused),
    FORM("fma rn relu? " BRAIN_HALVES, TERNARY, run_fused),
    FORM("mad " ROUNDINGS " ftz? sat? f32", TERNARY, run_fused),
    FORM("mad " ROUNDINGS " f64", TERNARY, run_fused),
    FORM("div full|" ROUNDINGS " ftz? f32", BINARY, run_divide),
    FORM("div approx ftz? f32", BINARY, run_divide_roughly),
    FORM("div " ROUNDINGS " f64", BINARY, run_divide),
    FORM("rcp approx|" ROUNDINGS " ftz? f32", UNARY, run_reciprocal),
    FORM("rcp " ROUNDINGS " f64", UNARY, run_reciprocal),
    FORM("rcp approx ftz f64", UNARY, run_coarse_reciprocal),
    FORM("sqrt approx|" ROUNDINGS " ftz? f32", UNARY, run_root),
    FORM("sqrt " ROUNDINGS " f64", UNARY, run_root),
    FORM("rsqrt approx ftz? f32", UNARY, run_reciprocal_root),
    FORM("rsqrt approx f64", UNARY, run_reciprocal_root),
    FORM("rsqrt approx ftz f64", UNARY, run_coarse_reciprocal_root),
    FORM("sin approx ftz? f32", UNARY, run_sine),
    FORM("cos approx ftz? f32", UNARY, run_cosine),
    FORM("lg2 approx ftz? f32", UNARY, run_logarithm),
    FORM("ex2 approx ftz? f32", UNARY, run_exponential),
    FORM("ex2 approx " HALVES, UNARY, run_exponential, .since = {75, 70}),
    FORM("ex2 approx ftz " BRAIN_HALVES, UNARY, run_exponential, .since = {90, 78}),
    FORM("tanh approx f32|" HALVES, UNARY, run_hyperbolic_tangent, .since = {75, 70}),
    FORM("tanh approx " BRAIN_HALVES, UNARY, run_hyperbolic_tangent, .since = {90, 78}),
    EXTREME_FORMS("min", run_minimum, run_minimum_of_three),
    EXTREME_FORMS("max", run_maximum, run_maximum_of_three),
    FORM("neg ftz? f32", UNARY, run_negate),
    FORM("neg ftz? " HALVES, UNARY, run_negate, .since = {0, 60}),
    FORM("neg f64|" BRAIN_HALVES, UNARY, run_negate),
    FORM("abs ftz? f32", UNARY, run_absolute),
    FORM("abs ftz? " HALVES, UNARY, run_absolute, .since = {0, 65}),
    FORM("abs f64|" BRAIN_HALVES, UNARY, run_absolute),
    FORM("copysign f32|f64", BINARY, run_copy_sign),
    {0},
};
