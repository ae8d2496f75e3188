// Arithmetic on four bytes at a time, for bytes that lie in words already. Packed weights are
// unpacked this way; one byte at a time, taking words apart would cost more than the arithmetic.
#include "codegen/lower/elementwise.h"

#include "ir/rewrite.h"

enum { BYTE_BITS = 8, SIGN_BIT = 0x80, ALL_BITS = 0xFF };

static uint32_t in_each_byte(uint32_t byte) { return (byte & ALL_BITS) * 0x01010101U; }

// Empty if packing would cost anything.
static Values words_of(Lowering *l, Value tensor) {
  Values bytes = lowered(l, tensor);
  int64_t constant = 0;
  if (match_int(tensor, &constant)) {
    Values words = values_new(l->arena, bytes.count / WORD_BYTES);
    FOR_EACH (word, words) *word = emit_i32(l->e, in_each_byte((uint32_t)constant));
    return words;
  }
  FOR_EACH (byte, bytes)
    if (!exists(emitted_by(*byte, LLVM_EXTRACTELEMENT))) return (Values){0};
  return emit_repack(l->e, bytes, l->e->i32);
}

static Value shift_bytes(Emitter *e, OpKind kind, Value x, int count) {
  if (kind == OP_ARITH_SHLI)
    return emit_mask(e, emit_shift(e, x, count), in_each_byte(ALL_BITS << count));
  Value low = emit_mask(e, emit_shift(e, x, -count), in_each_byte(ALL_BITS >> count));
  if (kind == OP_ARITH_SHRUI) return low;
  // Multiplying spreads each moved sign bit over the bits above it.
  Value signs = emit_mask(e, low, in_each_byte(SIGN_BIT >> count));
  return emit_add(e, low, emit_mul(e, signs, emit_i32(e, (2 << count) - 2)));
}

// The top bits are left out, so that no carry or borrow reaches the next byte, and added by XOR.
static Value add_bytes(Emitter *e, Value x, Value y, bool subtracts) {
  Value tops = emit_i32(e, in_each_byte(SIGN_BIT));
  Value low_y = emit_mask(e, y, in_each_byte(SIGN_BIT - 1));
  Value low = subtracts ? emit_xor(e, emit_sub(e, emit_or(e, x, tops), low_y), tops)
                        : emit_add(e, emit_mask(e, x, in_each_byte(SIGN_BIT - 1)), low_y);
  return emit_xor(e, low, emit_and(e, emit_xor(e, x, y), tops));
}

static Value compute_word(Emitter *e, OpKind kind, Value x, Value y, int shift) {
  switch (kind) {
  case OP_ARITH_ANDI: return emit_and(e, x, y);
  case OP_ARITH_ORI: return emit_or(e, x, y);
  case OP_ARITH_XORI: return emit_xor(e, x, y);
  case OP_ARITH_ADDI:
  case OP_ARITH_SUBI: return add_bytes(e, x, y, kind == OP_ARITH_SUBI);
  default: return shift_bytes(e, kind, x, shift);
  }
}

static bool has_packed_form(Op op, int64_t *shift) {
  switch (op_kind(op)) {
  case OP_ARITH_ANDI:
  case OP_ARITH_ORI:
  case OP_ARITH_XORI:
  case OP_ARITH_ADDI:
  case OP_ARITH_SUBI: return true;
  case OP_ARITH_SHLI:
  case OP_ARITH_SHRSI:
  case OP_ARITH_SHRUI: return match_int(op_operand(op, 1), shift) && (uint64_t)*shift < BYTE_BITS;
  default: return false;
  }
}

bool lower_packed_bytes(Lowering *l, Op op) {
  Value result = op_result(op, 0);
  int64_t shift = 0;
  if (!same(element_type(type_of(result)), l->e->i8) || !has_packed_form(op, &shift) ||
      register_count(l, result) < WORD_BYTES)
    return false;
  Values x = words_of(l, op_operand(op, 0)), y = words_of(l, op_operand(op, 1));
  if (!x.count || !y.count) return false;
  for (int i = 0; i < x.count; i++)
    x.at[i] = compute_word(l->e, op_kind(op), x.at[i], y.at[i], (int)shift);
  set_lowered(l, result, emit_repack(l->e, x, l->e->i8));
  return true;
}
