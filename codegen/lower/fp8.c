// Casts to and from the 8-bit floats: by cvt from sm_89 on, and without branches before that.
#include "codegen/emit/ptx.h"
#include "codegen/lower/casts.h"

#include <math.h>

enum {
  F32_MANTISSA_BITS = 23,
  F32_EXPONENT_MASK = 0x7F800000,
  FP8_SIGN = 0x80,
  FP8_NAN = 0x7F,
};

typedef struct Fp8 {
  const char *name;
  int mantissa_bits;
  float smallest_normal, largest;
} Fp8;

static const Fp8 *fp8_of(Scalar scalar) {
  static const Fp8 e4m3 = {"e4m3", 3, 0x1p-6F, LARGEST_E4M3};
  static const Fp8 e5m2 = {"e5m2", 2, 0x1p-14F, LARGEST_E5M2};
  return scalar == SCALAR_E4M3 ? &e4m3 : &e5m2;
}

// Widening

// Shifted into an f16's fields, an e4m3 is 2^8 times too small, subnormals included. Its NaN is the
// one code for which adding a unit carries out of the exponent; that bit makes it an f16's NaN.
static Value e4m3_pair_to_f16(Emitter *e, Value high_bytes) {
  Value magnitudes = emit_and(e, emit_shift(e, high_bytes, -1), emit_both_halves(e, 0x3F80));
  Value carried = emit_add(e, magnitudes, emit_both_halves(e, 0x0080));
  Value signs = emit_and(e, high_bytes, emit_both_halves(e, 0x8000));
  Value nans = emit_and(e, carried, emit_both_halves(e, 0x4000));
  Value scaled = emit_or(e, emit_or(e, magnitudes, signs), nans);
  return emit_pair_arithmetic(e, LLVM_FMUL, e->f16, scaled,
                              emit_both_halves(e, f32_to_f16(0x1p8F)));
}

// The same in f32, for the target on which f16 arithmetic is slow.
static Value e4m3_to_f32(Emitter *e, Value code) {
  Value bits = emit_shift(e, emit_resize(e, code, e->i32, /*is_signed=*/true), 20);
  Value scaled = emit_bitcast(e, emit_mask(e, bits, 0x87F00000), e->f32);
  return emit_select(e, emit_bits_equal(e, bits, 0x07F00000, 0x07F00000),
                     emit_float(e, e->f32, NAN),
                     emit_binary(e, LLVM_FMUL, scaled, emit_float(e, e->f32, 0x1p120)));
}

static Values widen_to_f16_pairs(Emitter *e, Values codes, Scalar from) {
  Values pairs = values_new(e->b.arena, (codes.count + 1) / 2);
  if (from == SCALAR_E4M3 && target_has(e->target, FEATURE_FP8_CVT)) {
    Values packed = emit_repack(e, codes, e->i16);
    for (int i = 0; i < pairs.count; i++)
      pairs.at[i] = emit_convert(e, PTX_CVT_FROM_E4M3, packed.at[i], e->i32);
    return pairs;
  }
  Values words = emit_repack(e, codes, e->i32);
  for (int i = 0; i < pairs.count; i++) {
    // An e5m2 is the high byte of an f16.
    Value high = emit_permute_bytes(e, words.at[i / 2], emit_i32(e, 0), i % 2 ? 0x3424 : 0x1404);
    pairs.at[i] = from == SCALAR_E5M2 ? high : e4m3_pair_to_f16(e, high);
  }
  return pairs;
}

Values emit_fp8_widening(Emitter *e, Values codes, Scalar from, Scalar to) {
  if (from == SCALAR_E4M3 && !has_arithmetic(e->target, SCALAR_F16)) {
    Values singles = values_new(e->b.arena, codes.count);
    for (int i = 0; i < codes.count; i++) singles.at[i] = e4m3_to_f32(e, codes.at[i]);
    return emit_casts(e, singles, (Cast){SCALAR_F32, to});
  }
  Values halves = emit_unpack(e, widen_to_f16_pairs(e, codes, from), e->f16, codes.count);
  return emit_casts(e, halves, (Cast){SCALAR_F16, to});
}

// Narrowing

static Value emit_float_bits(Emitter *e, float value) { return emit_i32(e, f32_to_bits(value)); }

// Adds a power of two so large that the sum's last place is the format's step at x. The adder does
// the rounding, and the low bits of the sum count the steps, the leading one included.
static Value round_in_software(Emitter *e, Value x, const Fp8 *format, Rounding rounding) {
  int dropped_bits = F32_MANTISSA_BITS - format->mantissa_bits;
  Value bits = emit_bitcast(e, x, e->i32);
  Value magnitude =
      emit_binary(e, LLVM_UMIN, emit_mask(e, bits, INT32_MAX), emit_float_bits(e, format->largest));
  Value smallest = emit_float_bits(e, format->smallest_normal);
  Value binade = emit_binary(e, LLVM_UMAX, emit_mask(e, magnitude, F32_EXPONENT_MASK), smallest);
  Value anchor = emit_add(e, binade, emit_i32(e, (int64_t)dropped_bits << F32_MANTISSA_BITS));

  bool needs_sign = rounding == ROUND_DOWN || rounding == ROUND_UP;
  Value sign = emit_mask(e, bits, needs_sign ? 1U << 31 : 0);
  Value sum = emit_ptx(e, PTX_ADD_ROUNDED, ptx_text(rounding_suffix(rounding)), ptx_out(e, e->i32),
                       ptx_in(emit_or(e, magnitude, sign)), ptx_in(emit_or(e, anchor, sign)))
                  .at[0];
  Value code = emit_add(e, sum, emit_shift(e, emit_sub(e, binade, smallest), -dropped_bits));
  code = emit_or(e, code, emit_mask(e, emit_shift(e, bits, -24), FP8_SIGN));
  code = emit_select(e, emit_fcmp(e, CMPF_UNO, x, x), emit_i32(e, FP8_NAN), code);
  return emit_resize(e, code, e->i8, false);
}

static Values narrow_by_cvt(Emitter *e, Values values, Cast cast) {
  bool is_f16 = cast.from == SCALAR_F16;
  Values words = is_f16 ? emit_repack(e, values, e->i32) : values;
  Values pairs = values_new(e->b.arena, (values.count + 1) / 2);
  for (int i = 0; i < values.count; i += 2) {
    Value second = values.at[i + 1 < values.count ? i + 1 : i];
    pairs.at[i / 2] = emit_ptx(e, PTX_CVT_TO_FP8, ptx_text(fp8_of(cast.to)->name),
                               ptx_text(is_f16 ? "f16x2" : "f32"), ptx_out(e, e->i16),
                               ptx_in(is_f16 ? words.at[i / 2] : second),
                               is_f16 ? PTX_NONE : ptx_in(values.at[i]))
                          .at[0];
  }
  return emit_unpack(e, pairs, e->i8, values.count);
}

Values emit_fp8_narrowing(Emitter *e, Values values, Cast cast) {
  if (target_has(e->target, FEATURE_FP8_CVT) && cast.rounding == ROUND_NEAREST_EVEN)
    return narrow_by_cvt(e, values, cast);
  Values singles = emit_casts(e, values, (Cast){cast.from, SCALAR_F32});
  Values codes = values_new(e->b.arena, values.count);
  for (int i = 0; i < values.count; i++)
    codes.at[i] = round_in_software(e, singles.at[i], fp8_of(cast.to), cast.rounding);
  return codes;
}
