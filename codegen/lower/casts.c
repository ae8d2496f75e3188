// Most casts go through f32, which holds every narrower float exactly. An f64 or a wide integer
// that has no instruction for its way down is first rounded to odd in f32, which makes the second
// rounding give what a single one would.
#include "codegen/lower/casts.h"

#include "codegen/emit/ptx.h"
#include "codegen/lower/lowering.h"

Type register_type(const Emitter *e, Scalar scalar) {
  return scalar_bits(scalar) == 8 ? e->i8 : scalar_type(e->b.context, scalar);
}

bool has_arithmetic(const Target *target, Scalar scalar) {
  if (scalar == SCALAR_F16) return target_has(target, FEATURE_FAST_F16);
  if (scalar == SCALAR_BF16) return target_has(target, FEATURE_BF16);
  return scalar_bits(scalar) >= 32;
}

const char *rounding_suffix(Rounding rounding) {
  static const char *const suffixes[] = {[ROUND_NEAREST_EVEN] = ".rn",
                                         [ROUND_TOWARD_ZERO] = ".rz",
                                         [ROUND_DOWN] = ".rm",
                                         [ROUND_UP] = ".rp"};
  return suffixes[rounding];
}

Value emit_pair_arithmetic(Emitter *e, Opcode opcode, Type element, Value x, Value y) {
  Type pair = vector_type(element, 2);
  Value result = emit_binary(e, opcode, emit_bitcast(e, x, pair), emit_bitcast(e, y, pair));
  return emit_bitcast(e, result, e->i32);
}

static bool is_fp8(Scalar scalar) { return scalar == SCALAR_E4M3 || scalar == SCALAR_E5M2; }

static Values convert_each(Emitter *e, Opcode opcode, Values values, Type to) {
  Values results = values_new(e->b.arena, values.count);
  for (int i = 0; i < values.count; i++) results.at[i] = emit_convert(e, opcode, values.at[i], to);
  return results;
}

static Values resize_each(Emitter *e, Values values, Type to, bool is_signed) {
  Values results = values_new(e->b.arena, values.count);
  for (int i = 0; i < values.count; i++)
    results.at[i] = emit_resize(e, values.at[i], to, is_signed);
  return results;
}

// Widening floats

static Values widen_to_f32(Emitter *e, Values values, Scalar from) {
  if (from == SCALAR_F32) return values;
  if (from == SCALAR_F16) return convert_each(e, LLVM_FPEXT, values, e->f32);
  if (is_fp8(from)) return emit_fp8_widening(e, values, from, SCALAR_F32);
  Values results = values_new(e->b.arena, values.count);
  for (int i = 0; i < values.count; i++) {
    Value bits = emit_resize(e, emit_bitcast(e, values.at[i], e->i16), e->i32, false);
    results.at[i] = emit_bitcast(e, emit_shift(e, bits, 16), e->f32);
  }
  return results;
}

// For f32 values that bf16 holds exactly.
static Values take_high_halves(Emitter *e, Values values) {
  Values pairs = values_new(e->b.arena, (values.count + 1) / 2);
  for (int i = 0; i < values.count; i += 2) {
    Value second = values.at[i + 1 < values.count ? i + 1 : i];
    pairs.at[i / 2] = emit_permute_bytes(e, emit_bitcast(e, values.at[i], e->i32),
                                         emit_bitcast(e, second, e->i32), 0x7632);
  }
  return emit_unpack(e, pairs, e->bf16, values.count);
}

// Narrowing floats

// What to add to an f32's bits so that dropping the low half rounds it.
static Value bf16_rounding_bias(Emitter *e, Value bits, Rounding rounding) {
  if (rounding == ROUND_TOWARD_ZERO) return emit_i32(e, 0);
  if (rounding == ROUND_NEAREST_EVEN)
    return emit_add(e, emit_mask(e, emit_shift(e, bits, -16), 1), emit_i32(e, 0x7FFF));
  Value grows = emit_icmp(e, rounding == ROUND_DOWN ? IS_SLT : IS_SGE, bits, emit_i32(e, 0));
  return emit_select(e, grows, emit_i32(e, 0xFFFF), emit_i32(e, 0));
}

static Value round_to_bf16_in_software(Emitter *e, Value x, Rounding rounding) {
  Value bits = emit_bitcast(e, x, e->i32);
  Value rounded = emit_shift(e, emit_add(e, bits, bf16_rounding_bias(e, bits, rounding)), -16);
  Value code = emit_select(e, emit_fcmp(e, CMPF_UNO, x, x), emit_i32(e, 0x7FFF), rounded);
  return emit_bitcast(e, emit_resize(e, code, e->i16, false), e->bf16);
}

static Value emit_cvt(Emitter *e, Value x, Cast cast) {
  Type to = register_type(e, cast.to);
  if (cast.rounding == ROUND_NEAREST_EVEN) return emit_convert(e, LLVM_FPTRUNC, x, to);
  return emit_ptx(e, PTX_CVT, ptx_text(rounding_suffix(cast.rounding)),
                  ptx_text(scalar_name(cast.to)), ptx_text(scalar_name(cast.from)), ptx_out(e, to),
                  ptx_in(x))
      .at[0];
}

static bool has_packed_cvt(const Emitter *e, Cast cast) {
  return target_has(e->target, FEATURE_PACKED_CVT) && cast.from == SCALAR_F32 &&
         (cast.rounding == ROUND_NEAREST_EVEN || cast.rounding == ROUND_TOWARD_ZERO);
}

static Values narrow_in_pairs(Emitter *e, Values values, Cast cast) {
  Values pairs = values_new(e->b.arena, values.count / 2);
  for (int i = 0; i < values.count; i += 2)
    pairs.at[i / 2] = emit_ptx(e, PTX_CVT_PAIR, ptx_text(rounding_suffix(cast.rounding)),
                               ptx_text(scalar_name(cast.to)), ptx_out(e, e->i32),
                               ptx_in(values.at[i + 1]), ptx_in(values.at[i]))
                          .at[0];
  return emit_repack(e, pairs, register_type(e, cast.to));
}

// From f32 to anything narrower, or from f64 to f32 or f16.
static Values narrow(Emitter *e, Values values, Cast cast) {
  if (is_fp8(cast.to)) return emit_fp8_narrowing(e, values, cast);
  if (has_packed_cvt(e, cast) && values.count % 2 == 0) return narrow_in_pairs(e, values, cast);
  bool in_software = cast.to == SCALAR_BF16 && !has_packed_cvt(e, cast);
  Values results = values_new(e->b.arena, values.count);
  for (int i = 0; i < values.count; i++)
    results.at[i] = in_software ? round_to_bf16_in_software(e, values.at[i], cast.rounding)
                                : emit_cvt(e, values.at[i], cast);
  return results;
}

// From an f64, i32 or i64 to f32: toward zero, with the last bit set if that lost anything.
static Values round_to_odd(Emitter *e, Values values, Cast cast) {
  bool is_float_source = cast.from == SCALAR_F64;
  const char *kind = is_float_source ? "f" : cast.is_unsigned ? "u" : "s";
  Opcode back = is_float_source ? LLVM_FPEXT : cast.is_unsigned ? LLVM_FPTOUI : LLVM_FPTOSI;
  const char *from = arena_format(e->b.arena, "%s%d", kind, scalar_bits(cast.from));
  Values results = values_new(e->b.arena, values.count);
  for (int i = 0; i < values.count; i++) {
    Value x = values.at[i];
    Value chopped = emit_ptx(e, PTX_CVT, ptx_text(".rz"), ptx_text("f32"), ptx_text(from),
                             ptx_out(e, e->f32), ptx_in(x))
                        .at[0];
    Value kept = emit_convert(e, back, chopped, type_of(x));
    Value lost = is_float_source ? emit_fcmp(e, CMPF_ONE, kept, x) : emit_icmp(e, IS_NE, kept, x);
    Value odd = emit_or(e, emit_bitcast(e, chopped, e->i32), emit_resize(e, lost, e->i32, false));
    results.at[i] = emit_bitcast(e, odd, e->f32);
  }
  return results;
}

static Values narrow_from_f32(Emitter *e, Values values, Cast cast) {
  cast.from = SCALAR_F32;
  return narrow(e, values, cast);
}

static Values float_to_float(Emitter *e, Values values, Cast cast) {
  if (cast.from == SCALAR_F64)
    return cast.to == SCALAR_F32 || cast.to == SCALAR_F16
               ? narrow(e, values, cast)
               : narrow_from_f32(e, round_to_odd(e, values, cast), cast);
  if (is_fp8(cast.from) && cast.to == SCALAR_F16)
    return emit_fp8_widening(e, values, cast.from, cast.to);
  if (cast.from == SCALAR_F16 && is_fp8(cast.to)) return emit_fp8_narrowing(e, values, cast);

  Values singles = widen_to_f32(e, values, cast.from);
  if (cast.to == SCALAR_F32) return singles;
  if (cast.to == SCALAR_F64) return convert_each(e, LLVM_FPEXT, singles, e->f64);
  if (is_fp8(cast.from) && cast.to == SCALAR_BF16) return take_high_halves(e, singles);
  return narrow_from_f32(e, singles, cast);
}

// Bytes to floats. cvt runs at a quarter of the rate of arithmetic or less, so each byte is put at
// the low end of the mantissa of a float whose unit is 1, and that float's own value is taken away.

enum { BYTE_BIAS = 128 };

// Words of bytes that are offset by BYTE_BIAS if they were signed.
static Values unsigned_words(Emitter *e, Values bytes, bool is_unsigned) {
  Values words = emit_repack(e, bytes, e->i32);
  Values results = values_new(e->b.arena, words.count);
  for (int i = 0; i < words.count; i++)
    results.at[i] = emit_xor(e, words.at[i], emit_both_halves(e, is_unsigned ? 0 : 0x8080));
  return results;
}

static Values bytes_to_f32(Emitter *e, Values bytes, bool is_unsigned) {
  const float base = 0x1p23F;
  Values words = unsigned_words(e, bytes, is_unsigned);
  Value offset = emit_float(e, e->f32, base + (is_unsigned ? 0.0 : BYTE_BIAS));
  Values results = values_new(e->b.arena, bytes.count);
  for (int i = 0; i < bytes.count; i++) {
    Value bits = emit_permute_bytes(e, words.at[i / WORD_BYTES], emit_i32(e, f32_to_bits(base)),
                                    0x7650 | i % WORD_BYTES);
    results.at[i] = emit_binary(e, LLVM_FSUB, emit_bitcast(e, bits, e->f32), offset);
  }
  return results;
}

// Bytes 2 * half and 2 * half + 1 of a word, each under the top byte of a 16-bit `base`.
static Value spread_pair(Emitter *e, Value word, int half, uint32_t base) {
  return emit_permute_bytes(e, word, emit_i32(e, base), half ? 0x5352 : 0x5150);
}

static Values bytes_to_f16(Emitter *e, Values bytes, bool is_unsigned) {
  const uint32_t base = f32_to_f16(0x1p10F);
  Values words = unsigned_words(e, bytes, is_unsigned);
  Value offset = emit_both_halves(e, base | (is_unsigned ? 0 : BYTE_BIAS));
  Values pairs = values_new(e->b.arena, 2 * words.count);
  for (int i = 0; i < pairs.count; i++)
    pairs.at[i] = emit_pair_arithmetic(e, LLVM_FSUB, e->f16,
                                       spread_pair(e, words.at[i / 2], i % 2, base), offset);
  return emit_unpack(e, pairs, e->f16, bytes.count);
}

// bf16 has no binade with room for a byte, but its subnormals and its first binade are evenly
// spaced: as bits, a byte is itself times 2^-133. The float units scale that back, in two steps.
static Values bytes_to_bf16(Emitter *e, Values bytes, bool is_unsigned) {
  Type pair = vector_type(e->bf16, 2);
  const float factors[] = {0x1p127F, 0x1p6F, is_unsigned ? 0 : -BYTE_BIAS};
  Value both[COUNT_OF(factors)];
  for (int i = 0; i < COUNT_OF(factors); i++)
    both[i] = emit_bitcast(e, emit_both_halves(e, f32_to_bf16(factors[i])), pair);
  Values words = unsigned_words(e, bytes, is_unsigned);
  Values pairs = values_new(e->b.arena, 2 * words.count);
  for (int i = 0; i < pairs.count; i++) {
    Value tiny = emit_bitcast(e, spread_pair(e, words.at[i / 2], i % 2, 0), pair);
    Values in = VALUES(emit_binary(e, LLVM_FMUL, tiny, both[0]), both[1], both[2]);
    pairs.at[i] = emit_bitcast(e, emit_value(e, (Instruction){LLVM_FMA, TYPES(pair), in}), e->i32);
  }
  return emit_unpack(e, pairs, e->bf16, bytes.count);
}

// The unit of a float from 2^bits on is 1.
static int fraction_bits(Scalar half) { return half == SCALAR_F16 ? 10 : 7; }

bool field_fits_fraction(const Target *target, int64_t mask, Scalar to) {
  return (to == SCALAR_F16 || to == SCALAR_BF16) && has_arithmetic(target, to) && mask >= 0 &&
         mask < 1 << fraction_bits(to);
}

Values emit_fields_to_halves(Emitter *e, Values words, uint32_t mask, Scalar to) {
  float unit = (float)(1 << fraction_bits(to));
  Value base = emit_both_halves(e, to == SCALAR_F16 ? f32_to_f16(unit) : f32_to_bf16(unit));
  Type half = register_type(e, to);
  Values pairs = values_new(e->b.arena, words.count / 2);
  for (int i = 0; i < pairs.count; i++) {
    Value both = emit_permute_bytes(e, words.at[2 * i], words.at[2 * i + 1], 0x5410);
    both = emit_or(e, emit_and(e, both, emit_both_halves(e, mask)), base);
    pairs.at[i] = emit_pair_arithmetic(e, LLVM_FSUB, half, both, base);
  }
  return emit_unpack(e, pairs, half, words.count);
}

// Integers

static Values int_to_float(Emitter *e, Values values, Cast cast) {
  int bits = scalar_bits(cast.from);
  if (bits == 8 && values.count >= WORD_BYTES) {
    bool is_native = has_arithmetic(e->target, cast.to);
    if (cast.to == SCALAR_F16 && is_native) return bytes_to_f16(e, values, cast.is_unsigned);
    if (cast.to == SCALAR_BF16 && is_native) return bytes_to_bf16(e, values, cast.is_unsigned);
    if (cast.to == SCALAR_BF16)
      return take_high_halves(e, bytes_to_f32(e, values, cast.is_unsigned));
    if (cast.to == SCALAR_F32) return bytes_to_f32(e, values, cast.is_unsigned);
  }
  Opcode opcode = cast.is_unsigned ? LLVM_UITOFP : LLVM_SITOFP;
  if (cast.to == SCALAR_BF16 ? bits >= 32 && target_has(e->target, FEATURE_FULL_BF16)
                             : !is_fp8(cast.to))
    return convert_each(e, opcode, values, register_type(e, cast.to));
  Values singles =
      bits < 32 ? convert_each(e, opcode, values, e->f32) : round_to_odd(e, values, cast);
  return narrow_from_f32(e, singles, cast);
}

// cvt saturates, where LLVM's own cast of a value out of range is poison.
static Values float_to_int(Emitter *e, Values values, Cast cast) {
  bool is_double = cast.from == SCALAR_F64;
  if (!is_double) values = widen_to_f32(e, values, cast.from);
  Type whole = cast.to == SCALAR_I64 ? e->i64 : e->i32;
  const char *to =
      arena_format(e->b.arena, "%c%d", cast.is_unsigned ? 'u' : 's', number_bits(whole));
  Values results = values_new(e->b.arena, values.count);
  for (int i = 0; i < values.count; i++)
    results.at[i] =
        emit_ptx(e, PTX_CVT, ptx_text(".rzi"), ptx_text(to), ptx_text(is_double ? "f64" : "f32"),
                 ptx_out(e, whole), ptx_in(values.at[i]))
            .at[0];
  return resize_each(e, results, register_type(e, cast.to), !cast.is_unsigned);
}

Values emit_casts(Emitter *e, Values values, Cast cast) {
  if (cast.from == cast.to) return values;
  if (scalar_is_float(cast.from))
    return scalar_is_float(cast.to) ? float_to_float(e, values, cast)
                                    : float_to_int(e, values, cast);
  return scalar_is_float(cast.to)
             ? int_to_float(e, values, cast)
             : resize_each(e, values, register_type(e, cast.to), !cast.is_unsigned);
}

Value emit_cast(Emitter *e, Value x, Scalar from, Scalar to) {
  return emit_casts(e, VALUES(x), (Cast){from, to}).at[0];
}
