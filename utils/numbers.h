// Floating-point formats, from 4 to 64 bits, and correctly rounded conversion between them.
//
// A number is its bit pattern in the low bits of a uint64_t. Every value of every format is exactly
// a double, so a conversion is float_decode() and then float_encode(), and rounds once.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef enum {
  FLOAT_F64,
  FLOAT_F32,
  FLOAT_TF32, // 19 bits; shift left by TF32_PADDING_BITS for the f32 that holds it
  FLOAT_F16,
  FLOAT_BF16,
  FLOAT_E5M2,
  FLOAT_E4M3,        // f8E4M3FN: no infinity
  FLOAT_E5M2FNUZ,    // the FNUZ forms have no infinity, and their NaN takes the place of -0
  FLOAT_E4M3FNUZ,    //
  FLOAT_E4M3B11FNUZ, //
  FLOAT_E2M1,        // finite values only
  FLOAT_E2M3,        //
  FLOAT_E3M2,        //
} FloatFormat;

enum { TF32_PADDING_BITS = 13 };

typedef enum {
  ROUND_NEAREST_EVEN,
  ROUND_NEAREST_AWAY,
  ROUND_TOWARD_ZERO,
  ROUND_DOWN,
  ROUND_UP,
} Rounding;

typedef enum {
  OVERFLOW_IEEE,     // infinity where the rounding asks for it; NaN in a format without one
  OVERFLOW_SATURATE, // the largest finite value, for an infinite input too (PTX's .satfinite)
} Overflow;

int float_width(FloatFormat format);
int float_mantissa_bits(FloatFormat format);

double float_decode(FloatFormat format, uint64_t bits);

// A NaN becomes the format's canonical one: sign clear and every other bit set, as on the GPU.
uint64_t float_encode(FloatFormat format, double value, Rounding rounding, Overflow overflow);

// Rounds once, which a detour through double would not for integers above 2^53.
uint64_t float_from_integer(FloatFormat format, uint64_t magnitude, bool negative,
                            Rounding rounding, Overflow overflow);

// The power of two that a block-scale byte (E8M0) stands for; 255 is NaN.
double e8m0_decode(uint8_t bits);

// a + b, with an inexact sum moved to its odd neighbour. Encoding that in a format of at most 32
// bits rounds as the exact sum would, in every mode; sum_to_odd(a * b, c) is such a format's fma.
// An exact zero has the sign that round-to-nearest gives it.
double sum_to_odd(double a, double b);

// The common cases, inline for inner loops. Narrowing rounds to nearest even.

static inline float f32_from_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline uint32_t f32_to_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline double f64_from_bits(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline uint64_t f64_to_bits(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float f16_to_f32(uint16_t bits) {
  const float rebias = 0x1p112F; // also normalizes subnormals
  uint32_t magnitude = (uint32_t)(bits & 0x7FFFU) << 13;
  uint32_t special = (bits & 0x7C00U) == 0x7C00U ? 0x7F800000U : 0;
  uint32_t sign = (uint32_t)(bits & 0x8000U) << 16;
  return f32_from_bits(f32_to_bits(f32_from_bits(magnitude) * rebias) | special | sign);
}

static inline uint16_t f32_to_f16(float value) {
  uint32_t magnitude = f32_to_bits(value) & 0x7FFFFFFFU;
  uint32_t sign = (f32_to_bits(value) >> 16) & 0x8000U;
  if (magnitude > 0x7F800000U) return 0x7FFF;
  if (magnitude >= f32_to_bits(0x1p16F)) return (uint16_t)(sign | 0x7C00U);
  // Floats near 0.5 are spaced like f16's subnormals, so this addition does the rounding.
  if (magnitude < f32_to_bits(0x1p-14F))
    return (uint16_t)(sign | (f32_to_bits(f32_from_bits(magnitude) + 0.5F) - f32_to_bits(0.5F)));
  uint32_t rounded = magnitude + 0xFFFU + ((magnitude >> 13) & 1);
  return (uint16_t)(sign | ((rounded - (112U << 23)) >> 13));
}

static inline float bf16_to_f32(uint16_t bits) { return f32_from_bits((uint32_t)bits << 16); }

static inline uint16_t f32_to_bf16(float value) {
  uint32_t bits = f32_to_bits(value);
  if ((bits & 0x7FFFFFFFU) > 0x7F800000U) return 0x7FFF;
  return (uint16_t)((bits + 0x7FFFU + ((bits >> 16) & 1)) >> 16);
}
