// One table describes the formats, and one routine rounds a 64-bit significand into any of them.
// Below the sign, a format's bit patterns are ordered like its magnitudes, so rounding up is adding
// one to the pattern and overflow is a comparison.
#include "utils/numbers.h"

#include <math.h>

typedef enum { SPECIALS_IEEE, SPECIALS_NAN_ONLY, SPECIALS_UNSIGNED_ZERO, SPECIALS_NONE } Specials;

typedef struct {
  int exponent_bits, mantissa_bits, bias;
  Specials specials;
} Format;

static const Format FORMATS[] = {
    [FLOAT_F64] = {11, 52, 1023, SPECIALS_IEEE},
    [FLOAT_F32] = {8, 23, 127, SPECIALS_IEEE},
    [FLOAT_TF32] = {8, 10, 127, SPECIALS_IEEE},
    [FLOAT_F16] = {5, 10, 15, SPECIALS_IEEE},
    [FLOAT_BF16] = {8, 7, 127, SPECIALS_IEEE},
    [FLOAT_E5M2] = {5, 2, 15, SPECIALS_IEEE},
    [FLOAT_E4M3] = {4, 3, 7, SPECIALS_NAN_ONLY},
    [FLOAT_E5M2FNUZ] = {5, 2, 16, SPECIALS_UNSIGNED_ZERO},
    [FLOAT_E4M3FNUZ] = {4, 3, 8, SPECIALS_UNSIGNED_ZERO},
    [FLOAT_E4M3B11FNUZ] = {4, 3, 11, SPECIALS_UNSIGNED_ZERO},
    [FLOAT_E2M1] = {2, 1, 1, SPECIALS_NONE},
    [FLOAT_E2M3] = {2, 3, 1, SPECIALS_NONE},
    [FLOAT_E3M2] = {3, 2, 3, SPECIALS_NONE},
};

static uint64_t sign_bit(const Format *f) { return 1ULL << (f->exponent_bits + f->mantissa_bits); }

static uint64_t mantissa_mask(const Format *f) { return (1ULL << f->mantissa_bits) - 1; }

static uint64_t largest_finite(const Format *f) {
  uint64_t all_ones = sign_bit(f) - 1;
  if (f->specials == SPECIALS_IEEE) return all_ones - mantissa_mask(f) - 1;
  return f->specials == SPECIALS_NAN_ONLY ? all_ones - 1 : all_ones;
}

static uint64_t canonical_nan(const Format *f) {
  return f->specials == SPECIALS_UNSIGNED_ZERO ? sign_bit(f) : sign_bit(f) - 1;
}

static uint64_t with_sign(const Format *f, uint64_t magnitude, bool negative) {
  if (magnitude == 0 && f->specials == SPECIALS_UNSIGNED_ZERO) return 0;
  return negative ? magnitude | sign_bit(f) : magnitude;
}

static uint64_t infinity(const Format *f, bool negative, Overflow overflow) {
  if (overflow == OVERFLOW_SATURATE || f->specials == SPECIALS_NONE)
    return with_sign(f, largest_finite(f), negative);
  if (f->specials == SPECIALS_IEEE) return with_sign(f, largest_finite(f) + 1, negative);
  return canonical_nan(f);
}

// `rest` holds the bits that did not fit, as a fraction of 2^64.
static bool rounds_away(Rounding rounding, bool negative, bool odd, uint64_t rest) {
  const uint64_t half = 1ULL << 63;
  switch (rounding) {
  case ROUND_NEAREST_EVEN: return rest > half || (rest == half && odd);
  case ROUND_NEAREST_AWAY: return rest >= half;
  case ROUND_DOWN: return rest != 0 && negative;
  case ROUND_UP: return rest != 0 && !negative;
  default: return false;
  }
}

// Encodes significand * 2^scale.
static uint64_t encode_finite(const Format *f, bool negative, uint64_t significand, int scale,
                              Rounding rounding, Overflow overflow) {
  if (significand == 0) return with_sign(f, 0, negative);
  int leading_zeros = __builtin_clzll(significand);
  significand <<= leading_zeros;
  int exponent = scale + 63 - leading_zeros + f->bias;
  int dropped = 63 - f->mantissa_bits;
  if (exponent < 1) {
    dropped += 1 - exponent;
    exponent = 1;
  }
  uint64_t kept = dropped < 64 ? significand >> dropped : 0;
  uint64_t rest = dropped <= 64 ? significand << (64 - dropped) : 1;
  uint64_t magnitude = ((uint64_t)(exponent - 1) << f->mantissa_bits) + kept;
  magnitude += rounds_away(rounding, negative, kept & 1, rest);
  if (magnitude <= largest_finite(f)) return with_sign(f, magnitude, negative);
  bool to_infinity = rounds_away(rounding, negative, true, UINT64_MAX);
  return infinity(f, negative, to_infinity ? overflow : OVERFLOW_SATURATE);
}

int float_width(FloatFormat format) {
  return 1 + FORMATS[format].exponent_bits + FORMATS[format].mantissa_bits;
}

int float_mantissa_bits(FloatFormat format) { return FORMATS[format].mantissa_bits; }

static double power_of_two(int exponent) {
  const Format *f64 = &FORMATS[FLOAT_F64];
  return f64_from_bits((uint64_t)(exponent + f64->bias) << f64->mantissa_bits);
}

double float_decode(FloatFormat format, uint64_t bits) {
  if (format == FLOAT_F64) return f64_from_bits(bits);
  if (format == FLOAT_F32) return f32_from_bits((uint32_t)bits);
  const Format *f = &FORMATS[format];
  bool negative = (bits & sign_bit(f)) != 0;
  uint64_t magnitude = bits & (sign_bit(f) - 1);
  uint64_t mantissa = magnitude & mantissa_mask(f);
  int exponent = (int)(magnitude >> f->mantissa_bits);
  if (f->specials == SPECIALS_UNSIGNED_ZERO && negative && magnitude == 0) return NAN;
  double value;
  if (magnitude > largest_finite(f)) value = mantissa == 0 ? INFINITY : NAN;
  else if (exponent == 0) value = (double)mantissa * power_of_two(1 - f->bias - f->mantissa_bits);
  else
    value = (double)(mantissa + mantissa_mask(f) + 1) *
            power_of_two(exponent - f->bias - f->mantissa_bits);
  return negative ? -value : value;
}

uint64_t float_encode(FloatFormat format, double value, Rounding rounding, Overflow overflow) {
  const Format *f = &FORMATS[format];
  const Format *f64 = &FORMATS[FLOAT_F64];
  bool negative = signbit(value) != 0;
  if (isnan(value)) return canonical_nan(f);
  if (isinf(value)) return infinity(f, negative, overflow);
  uint64_t magnitude = f64_to_bits(fabs(value));
  int exponent = (int)(magnitude >> f64->mantissa_bits);
  uint64_t significand = magnitude & mantissa_mask(f64);
  if (exponent == 0) exponent = 1;
  else significand += mantissa_mask(f64) + 1;
  return encode_finite(f, negative, significand, exponent - f64->bias - f64->mantissa_bits,
                       rounding, overflow);
}

uint64_t float_from_integer(FloatFormat format, uint64_t magnitude, bool negative,
                            Rounding rounding, Overflow overflow) {
  return encode_finite(&FORMATS[format], negative && magnitude != 0, magnitude, 0, rounding,
                       overflow);
}

double e8m0_decode(uint8_t bits) {
  return bits == UINT8_MAX ? NAN : power_of_two(bits - FORMATS[FLOAT_F32].bias);
}

double sum_to_odd(double a, double b) {
  double sum = a + b;
  if (!isfinite(sum)) return sum;
  double b_part = sum - a;
  double lost = (a - (sum - b_part)) + (b - b_part); // exact: Knuth's two-sum
  uint64_t bits = f64_to_bits(sum);
  if (lost == 0 || (bits & 1)) return sum;
  return f64_from_bits((lost > 0) == (sum > 0) ? bits + 1 : bits - 1);
}
