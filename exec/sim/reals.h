// Floats as the instructions see them. Every format's values are exact in a double.
#pragma once

#include "exec/sim/machine.h"

#include <math.h>

#define F32_NAN_BITS 0x7FFFFFFFU

// .ftz turns a subnormal into a zero of its sign. It applies to f32 and the 16-bit formats.
static inline double flush_subnormal(FloatFormat format, double value) {
  double smallest_normal = format == FLOAT_F16   ? 0x1p-14
                           : format == FLOAT_F64 ? 0x1p-1022
                                                 : 0x1p-126;
  return fabs(value) < smallest_normal ? copysign(0, value) : value;
}

static inline double read_real(FloatFormat format, uint64_t bits, bool flush) {
  double value;
  switch (format) {
  case FLOAT_F32: value = f32_from_bits((uint32_t)bits); break;
  case FLOAT_F16: value = f16_to_f32((uint16_t)bits); break;
  case FLOAT_BF16: value = bf16_to_f32((uint16_t)bits); break;
  case FLOAT_TF32: value = float_decode(format, bits >> TF32_PADDING_BITS); break;
  default: value = float_decode(format, bits); break;
  }
  return flush ? flush_subnormal(format, value) : value;
}

// Rounds to nearest, or for f32 as the host is set to.
static inline uint64_t write_real(FloatFormat format, double value) {
  if (format == FLOAT_F64) return f64_to_bits(value);
  if (format == FLOAT_F32) return isnan(value) ? F32_NAN_BITS : f32_to_bits((float)value);
  return float_encode(format, value, ROUND_NEAREST_EVEN, OVERFLOW_IEEE);
}

// The bits of a subnormal become those of a zero.
static inline uint64_t flush_bits(FloatFormat format, uint64_t bits) {
  double value = read_real(format, bits, true);
  return value == 0 ? write_real(format, value) : bits;
}

// Applies .sat, to [0, 1], or .relu.
static inline double clamp_real(const Modifiers *modifiers, double value) {
  if (has_flag(modifiers, FLAG_SAT)) return value > 0 ? fmin(value, 1) : 0;
  return has_flag(modifiers, FLAG_RELU) && value <= 0 ? 0 : value;
}

// A NaN loses to a number, and -0 is below +0.
static inline double real_min(double a, double b) {
  return isnan(a) || b < a || (b == a && signbit(b)) ? b : a;
}

static inline double real_max(double a, double b) {
  return isnan(a) || b > a || (b == a && !signbit(b)) ? b : a;
}

static inline int element_bits(const PtxType *type) { return type->bits >> (type->elements - 1); }

// Element 0 or 1 of a packed value, with whatever lies above it.
static inline uint64_t element_of(const PtxType *type, uint64_t bits, int index) {
  return index ? bits >> element_bits(type) : bits;
}
