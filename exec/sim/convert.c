// cvt. Its first type is the result's and its second the source's.
#include "exec/sim/reals.h"

static const PtxType *source_type(Inputs x) { return &x.modifiers->types[1]; }

static uint64_t highest(const PtxType *type) {
  return low_mask(type->bits - (type->kind == KIND_SIGNED));
}

static int64_t lowest(const PtxType *type) {
  return type->kind == KIND_SIGNED ? -(int64_t)highest(type) - 1 : 0;
}

static uint64_t saturate(const PtxType *to, const PtxType *from, uint64_t bits) {
  uint64_t value = extend(from, bits);
  if (from->kind == KIND_SIGNED && (int64_t)value < 0)
    return (uint64_t)MAX((int64_t)value, lowest(to));
  return MIN(value, highest(to));
}

LANEWISE(resize) { return extend(x.type, extend(source_type(x), x.a)); }
LANEWISE(resize_saturating) { return saturate(x.type, source_type(x), x.a); }

// Two saturated values, below what fits of a third.
LANEWISE(pack) {
  uint64_t mask = low_mask(x.type->bits), base = mask + 1;
  uint64_t high = saturate(x.type, source_type(x), x.a) & mask;
  uint64_t low = saturate(x.type, source_type(x), x.b) & mask;
  return (x.c * base + high) * base + low;
}

// Here .ftz concerns only the side that is f32.
static bool flushes(Inputs x, const PtxType *type) {
  return has_flag(x.modifiers, FLAG_FTZ) && type->format == FLOAT_F32;
}

static inline double read_source(Inputs x, uint64_t bits) {
  double value = read_real(source_type(x)->format, bits, flushes(x, source_type(x)));
  if (!has_flag(x.modifiers, FLAG_TO_INTEGER)) return value;
  switch (x.modifiers->rounding) {
  case ROUND_TOWARD_ZERO: return trunc(value);
  case ROUND_DOWN: return floor(value);
  case ROUND_UP: return ceil(value);
  default: return rint(value);
  }
}

static inline uint64_t write_result(Inputs x, double value) {
  FloatFormat format = x.type->format;
  Rounding rounding = x.modifiers->rounding;
  Overflow overflow = has_flag(x.modifiers, FLAG_SATFINITE) ? OVERFLOW_SATURATE : OVERFLOW_IEEE;
  value = clamp_real(x.modifiers, value);
  bool is_native = format == FLOAT_F64 || (format == FLOAT_F32 && rounding == ROUND_NEAREST_EVEN);
  uint64_t bits =
      is_native ? write_real(format, value) : float_encode(format, value, rounding, overflow);
  if (format == FLOAT_TF32) return bits << TF32_PADDING_BITS;
  return flushes(x, x.type) ? flush_bits(format, bits) : bits;
}

LANEWISE(float_to_float) { return write_result(x, read_source(x, x.a)); }

// The commonest conversions, in loops of their own.
LANEWISE(widen_f16) { return write_real(FLOAT_F32, f16_to_f32((uint16_t)x.a)); }
LANEWISE(widen_bf16) { return f32_to_bits(bf16_to_f32((uint16_t)x.a)); }
LANEWISE(narrow_to_f16) { return f32_to_f16(f32_from_bits((uint32_t)x.a)); }
LANEWISE(narrow_to_f16_pair) {
  return (uint64_t)f32_to_f16(f32_from_bits((uint32_t)x.a)) << 16 |
         f32_to_f16(f32_from_bits((uint32_t)x.b));
}

// The first of two sources becomes the upper half.
LANEWISE(floats_to_pair) {
  return write_result(x, read_source(x, x.a)) << element_bits(x.type) |
         write_result(x, read_source(x, x.b));
}

LANEWISE(pair_to_pair) {
  x.b = x.a;
  x.a = element_of(source_type(x), x.a, 1);
  return floats_to_pair(x);
}

// A ue8m0 is a bare exponent, so it has neither a sign nor a zero.
static uint64_t to_exponent(Inputs x, double value) {
  enum { BIAS = 127, NOT_A_NUMBER = 255 };
  if (isnan(value)) return NOT_A_NUMBER;
  int exponent;
  double fraction = frexp(fmin(fmax(fabs(value), 0x1p-127), 0x1p128), &exponent);
  int biased = exponent - 1 + BIAS + (x.modifiers->rounding == ROUND_UP && fraction > 0.5);
  return (uint64_t)MIN(biased, NOT_A_NUMBER - has_flag(x.modifiers, FLAG_SATFINITE));
}

LANEWISE(floats_to_exponents) {
  return to_exponent(x, read_source(x, x.a)) << 8 | to_exponent(x, read_source(x, x.b));
}

LANEWISE(pair_to_exponents) {
  x.b = x.a;
  x.a = element_of(source_type(x), x.a, 1);
  return floats_to_exponents(x);
}

LANEWISE(exponents_to_pair) {
  return write_result(x, e8m0_decode((uint8_t)(x.a >> 8))) << 16 |
         write_result(x, e8m0_decode((uint8_t)x.a));
}

LANEWISE(integer_to_float) {
  uint64_t value = extend(source_type(x), x.a);
  bool negative = source_type(x)->kind == KIND_SIGNED && (int64_t)value < 0;
  if (has_flag(x.modifiers, FLAG_SAT)) return write_real(x.type->format, value && !negative);
  return float_from_integer(x.type->format, negative ? -value : value, negative,
                            x.modifiers->rounding, OVERFLOW_IEEE);
}

// Always saturates. A NaN gives 0, or just the top bit if either type has 64 bits.
LANEWISE(float_to_integer) {
  double value = read_source(x, x.a);
  if (isnan(value)) {
    bool is_wide = x.type->bits == 64 || source_type(x)->bits == 64;
    return is_wide ? extend(x.type, ~low_mask(x.type->bits - 1)) : 0;
  }
  if (value <= (double)lowest(x.type)) return (uint64_t)lowest(x.type);
  if (value >= (double)highest(x.type)) return highest(x.type);
  return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

#define INTEGERS "u8|s8|" INTEGER_TYPES
#define WHOLE "rni|rzi|rmi|rpi"
#define FP8_PAIRS "e4m3x2|e5m2x2"
#define NARROW_PAIRS "e2m1x2|e2m3x2|e3m2x2"
#define BLACKWELL(words, operands, run)                                                            \
  FORM("cvt " words, operands, run, .since = {100, 86}, .traits = FORM_SPECIFIC)
#define ONE "=0+ 1+"
#define TWO "=0+ 1 1"

const Form ptx_convert_forms[] = {
    // Of several forms that fit, the first is taken.
    FORM("cvt f32 f16", ONE, run_widen_f16),
    FORM("cvt f32 bf16", ONE, run_widen_bf16, .since = {80, 71}),
    FORM("cvt rn f16 f32", ONE, run_narrow_to_f16),
    FORM("cvt rn f16x2 f32", TWO, run_narrow_to_f16_pair, .since = {80, 70}),

    FORM("cvt " INTEGERS " " INTEGERS, ONE, run_resize),
    // .sat is legal only where a value may not fit.
    FORM("cvt sat u8|u16|u32|u64 s8|" SIGNED_TYPES, ONE, run_resize_saturating),
    FORM("cvt sat u8|s8 " INTEGER_TYPES, ONE, run_resize_saturating),
    FORM("cvt sat u16|s16 u32|s32|u64|s64", ONE, run_resize_saturating),
    FORM("cvt sat u32|s32 u64|s64", ONE, run_resize_saturating),
    FORM("cvt sat s8 u8", ONE, run_resize_saturating),
    FORM("cvt sat s16 u16", ONE, run_resize_saturating),
    FORM("cvt sat s32 u32", ONE, run_resize_saturating),
    FORM("cvt sat s64 u64", ONE, run_resize_saturating),
    FORM("cvt pack sat u16|s16 s32", "=u 1 1", run_pack, .since = {72, 65}),
    FORM("cvt pack sat u8|s8 s32 b32", "=u 1 1 u", run_pack, .since = {72, 65}),
    FORM("cvt pack sat u4|s4|u2|s2 s32 b32", "=u 1 1 u", run_pack, .since = {75, 65}),

    FORM("cvt " ROUNDINGS " ftz? sat? f32 " INTEGERS, ONE, run_integer_to_float),
    FORM("cvt " ROUNDINGS " sat? f16|f64 " INTEGERS, ONE, run_integer_to_float),
    FORM("cvt " ROUNDINGS " bf16 " INTEGERS, ONE, run_integer_to_float, .since = {90, 78}),
    FORM("cvt " WHOLE " ftz? sat? " INTEGERS " f32", ONE, run_float_to_integer),
    FORM("cvt " WHOLE " sat? " INTEGERS " f16|f64", ONE, run_float_to_integer),
    FORM("cvt " WHOLE " " INTEGERS " bf16", ONE, run_float_to_integer, .since = {90, 78}),

    FORM("cvt " WHOLE "? ftz? sat? f32 f32", ONE, run_float_to_float),
    FORM("cvt " WHOLE "? sat? f64 f64", ONE, run_float_to_float),
    FORM("cvt " WHOLE "? sat? f16 f16", ONE, run_float_to_float),
    FORM("cvt " WHOLE "? bf16 bf16", ONE, run_float_to_float, .since = {90, 78}),

    FORM("cvt ftz? sat? f32 f16", ONE, run_float_to_float),
    FORM("cvt ftz? sat? f64 f32", ONE, run_float_to_float),
    FORM("cvt sat? f64 f16", ONE, run_float_to_float),
    FORM("cvt ftz? f32 bf16", ONE, run_float_to_float, .since = {80, 71}),
    FORM("cvt f64 bf16", ONE, run_float_to_float, .since = {90, 78}),

    FORM("cvt " ROUNDINGS " ftz? sat? f32 f64", ONE, run_float_to_float),
    FORM("cvt " ROUNDINGS " ftz? sat? f16 f32", ONE, run_float_to_float),
    FORM("cvt " ROUNDINGS " sat? f16 f64", ONE, run_float_to_float),
    FORM("cvt rn|rz relu? f16|bf16 f32", ONE, run_float_to_float),
    FORM("cvt rn|rz relu? satfinite f16|bf16 f32", ONE, run_float_to_float, .since = {70, 81}),
    FORM("cvt " ROUNDINGS " ftz? bf16 f32", ONE, run_float_to_float),
    FORM("cvt " ROUNDINGS " bf16 f64", ONE, run_float_to_float, .since = {90, 78}),
    FORM("cvt " ROUNDINGS "? bf16 f16", ONE, run_float_to_float, .since = {90, 78}),
    FORM("cvt " ROUNDINGS "? f16 bf16", ONE, run_float_to_float, .since = {90, 78}),

    FORM("cvt rna tf32 f32", ONE, run_float_to_float),
    FORM("cvt rna satfinite tf32 f32", ONE, run_float_to_float, .since = {80, 81}),
    FORM("cvt rn|rz relu? tf32 f32", ONE, run_float_to_float, .since = {90, 78}),
    FORM("cvt rn|rz relu? satfinite tf32 f32", ONE, run_float_to_float, .since = {100, 86}),

    FORM("cvt rn|rz relu? f16x2|bf16x2 f32", TWO, run_floats_to_pair, .since = {80, 70}),
    FORM("cvt rn|rz relu? satfinite f16x2|bf16x2 f32", TWO, run_floats_to_pair, .since = {80, 81}),
    // sm_90 had the 8-bit formats first.
    FORM("cvt rn satfinite relu? " FP8_PAIRS " f32", TWO, run_floats_to_pair, .since = {89, 81}),
    FORM("cvt rn satfinite relu? " FP8_PAIRS " f32", TWO, run_floats_to_pair, .since = {90, 78}),
    FORM("cvt rn satfinite relu? " FP8_PAIRS " f16x2", ONE, run_pair_to_pair, .since = {89, 81}),
    FORM("cvt rn satfinite relu? " FP8_PAIRS " f16x2", ONE, run_pair_to_pair, .since = {90, 78}),
    FORM("cvt rn relu? f16x2 " FP8_PAIRS, ONE, run_pair_to_pair, .since = {89, 81}),
    FORM("cvt rn relu? f16x2 " FP8_PAIRS, ONE, run_pair_to_pair, .since = {90, 78}),

    BLACKWELL("rn satfinite relu? " NARROW_PAIRS " f32", TWO, run_floats_to_pair),
    BLACKWELL("rn relu? f16x2 " NARROW_PAIRS, ONE, run_pair_to_pair),
    BLACKWELL("rz|rp satfinite? ue8m0x2 f32", TWO, run_floats_to_exponents),
    BLACKWELL("rz|rp satfinite? ue8m0x2 bf16x2", ONE, run_pair_to_exponents),
    BLACKWELL("rn bf16x2 ue8m0x2", ONE, run_exponents_to_pair),
    {0},
};
