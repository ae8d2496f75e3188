// Conversions between number types, rounded once and correctly on every target. A cast to an 8-bit
// float saturates, infinity included.
#pragma once

#include "codegen/emit/emit.h"
#include "utils/numbers.h"

typedef struct Cast {
  Scalar from, to;
  bool is_unsigned;  // Of whichever side is an integer.
  Rounding rounding; // Between floats; any but ROUND_NEAREST_AWAY.
} Cast;

// Neighbours share the instructions that convert two or four at once.
Values emit_casts(Emitter *e, Values values, Cast cast);

// From `word & mask`, for an even number of i32, to a 16-bit float whose fraction holds the mask.
bool field_fits_fraction(const Target *target, int64_t mask, Scalar to);
Values emit_fields_to_halves(Emitter *e, Values words, uint32_t mask, Scalar to);

// The LLVM type that holds a scalar.
Type register_type(const Emitter *e, Scalar scalar);

// Whether the target adds and multiplies in this type at a useful speed. sm_61 has f16
// instructions, but at a 64th of the rate of f32.
bool has_arithmetic(const Target *target, Scalar scalar);

// The two halves of fp8.c. They go between an 8-bit float and f16 or f32.
Values emit_fp8_widening(Emitter *e, Values codes, Scalar from, Scalar to);
Values emit_fp8_narrowing(Emitter *e, Values values, Cast cast);

// From pairs of e2m1 to e4m3, f16 or bf16: the low halves of the bytes, and then the high ones.
// Each is multiplied by the factor, at no cost.
Values emit_fp4_widening(Emitter *e, Values bytes, Scalar to, double factor);
// If the op is a ttg.fp4_to_fp whose only user multiplies it by a constant, that is done by the
// op's table, and this is the constant. Otherwise it is 1.
double factor_in_fp4_table(Op op);

// ".rn", ".rz", ".rm" or ".rp"
const char *rounding_suffix(Rounding rounding);
// Each pair of 16-bit floats in an i32, times or plus the pair in another.
Value emit_pair_arithmetic(Emitter *e, Opcode opcode, Type element, Value x, Value y);
// `bits` in both halves of an i32.
static inline Value emit_both_halves(Emitter *e, uint32_t bits) {
  return emit_i32(e, (int32_t)(bits << 16 | bits));
}
// Repacks words, and drops the padding.
static inline Values emit_unpack(Emitter *e, Values words, Type element, int count) {
  return (Values){emit_repack(e, words, element).at, count};
}
