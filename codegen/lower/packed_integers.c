// Arithmetic on a word of narrow integers at a time, for those that lie in words already. Packed
// weights are decoded this way; one at a time, taking words apart would cost more than the
// arithmetic.
#include "codegen/lower/elementwise.h"

#include "ir/rewrite.h"
#include "utils/bits.h"

enum { WORD_BITS = 32 };

// A word that has the low `width` bits of the number in each of its fields.
static uint32_t in_each(int width, uint64_t number) {
  return (uint32_t)((number & low_mask(width)) * (UINT32_MAX / low_mask(width)));
}

static bool was_unpacked(Value field) {
  Op cast = emitted_by(field, LLVM_BITCAST);
  return exists(emitted_by(exists(cast) ? op_operand(cast, 0) : field, LLVM_EXTRACTELEMENT));
}

// Empty if packing would cost anything.
static Values words_of(Lowering *l, Value tensor, int width) {
  Values fields = lowered(l, tensor);
  int64_t constant = 0;
  if (match_int(tensor, &constant)) {
    Values words = values_new(l->arena, fields.count * width / WORD_BITS);
    FOR_EACH (word, words) *word = emit_i32(l->e, in_each(width, (uint64_t)constant));
    return words;
  }
  FOR_EACH (field, fields)
    if (!was_unpacked(*field)) return (Values){0};
  return emit_repack(l->e, fields, l->e->i32);
}

static Value shift_fields(Emitter *e, OpKind kind, int width, Value x, int count) {
  if (kind == OP_ARITH_SHLI)
    return emit_mask(e, emit_shift(e, x, count), in_each(width, ~low_mask(count)));
  Value low = emit_mask(e, emit_shift(e, x, -count), in_each(width, low_mask(width - count)));
  if (kind == OP_ARITH_SHRUI) return low;
  // Multiplying spreads each moved sign bit over the bits above it.
  Value signs = emit_mask(e, low, in_each(width, 1U << (width - 1 - count)));
  return emit_add(e, low, emit_mul(e, signs, emit_i32(e, (2 << count) - 2)));
}

// The top bits are left out, so that no carry or borrow reaches the next field, and added by XOR.
static Value add_fields(Emitter *e, int width, Value x, Value y, bool subtracts) {
  uint32_t below_top = in_each(width, low_mask(width - 1));
  Value tops = emit_i32(e, ~below_top), low_y = emit_mask(e, y, below_top);
  Value low = subtracts ? emit_xor(e, emit_sub(e, emit_or(e, x, tops), low_y), tops)
                        : emit_add(e, emit_mask(e, x, below_top), low_y);
  return emit_xor(e, low, emit_and(e, emit_xor(e, x, y), tops));
}

static Value compute_word(Emitter *e, OpKind kind, int width, Value x, Value y, int shift) {
  switch (kind) {
  case OP_ARITH_ANDI: return emit_and(e, x, y);
  case OP_ARITH_ORI: return emit_or(e, x, y);
  case OP_ARITH_XORI: return emit_xor(e, x, y);
  case OP_ARITH_ADDI:
  case OP_ARITH_SUBI: return add_fields(e, width, x, y, kind == OP_ARITH_SUBI);
  default: return shift_fields(e, kind, width, x, shift);
  }
}

static bool has_packed_form(Op op, int width, int64_t *shift) {
  switch (op_kind(op)) {
  case OP_ARITH_ANDI:
  case OP_ARITH_ORI:
  case OP_ARITH_XORI: return true;
  case OP_ARITH_ADDI:
  case OP_ARITH_SUBI: return width == 8; // Two additions cost no more.
  case OP_ARITH_SHLI:
  case OP_ARITH_SHRSI:
  case OP_ARITH_SHRUI: return match_int(op_operand(op, 1), shift) && *shift >= 0 && *shift < width;
  default: return false;
  }
}

bool lower_packed_integers(Lowering *l, Op op) {
  Value result = op_result(op, 0);
  Type field = element_type(type_of(result));
  int width = number_bits(field);
  int64_t shift = 0;
  if ((width != 8 && width != 16) || !has_packed_form(op, width, &shift) ||
      register_count(l, result) * width < WORD_BITS)
    return false;
  Values x = words_of(l, op_operand(op, 0), width), y = words_of(l, op_operand(op, 1), width);
  if (!x.count || !y.count) return false;
  for (int i = 0; i < x.count; i++)
    x.at[i] = compute_word(l->e, op_kind(op), width, x.at[i], y.at[i], (int)shift);
  set_lowered(l, result, emit_repack(l->e, x, field));
  return true;
}
