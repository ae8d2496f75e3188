// Logic, shifts, bit fields and byte permutes. A shift by more than the width shifts everything
// out.
#include "exec/sim/machine.h"

LANEWISE(bit_and) { return x.a & x.b; }
LANEWISE(bit_or) { return x.a | x.b; }
LANEWISE(bit_xor) { return x.a ^ x.b; }
LANEWISE(bit_not) { return ~x.a; }
LANEWISE(is_zero) { return extend(x.type, x.a) == 0; }

// Bit 4a + 2b + c of the table is the result for the bits a, b and c.
LANEWISE(look_up) {
  uint64_t result = 0;
  for (int row = 0; row < 8; row++)
    if (x.d >> row & 1)
      result |= (row & 4 ? x.a : ~x.a) & (row & 2 ? x.b : ~x.b) & (row & 1 ? x.c : ~x.c);
  return result;
}

LANEWISE(shift_left) { return (uint32_t)x.b < 64 ? x.a << (uint32_t)x.b : 0; }

LANEWISE(shift_right) {
  uint64_t value = extend(x.type, x.a);
  uint32_t amount = (uint32_t)x.b;
  if (x.type->kind == KIND_SIGNED) return (uint64_t)((int64_t)value >> MIN(amount, 63));
  return amount < 64 ? value >> amount : 0;
}

// A count of bits, under .clamp or .wrap.
static inline int bounded(Inputs x, uint64_t count) {
  return (int)(has_flag(x.modifiers, FLAG_CLAMP) ? MIN((uint32_t)count, 32) : count % 32);
}

static inline uint64_t joined(Inputs x) { return x.b << 32 | (uint32_t)x.a; }

LANEWISE(funnel_shift) {
  int amount = bounded(x, x.c);
  return has_flag(x.modifiers, FLAG_LEFT) ? joined(x) << amount >> 32 : joined(x) >> amount;
}

LANEWISE(extend_field) {
  const PtxType field = {x.type->kind, bounded(x, x.b), 1, 0};
  return field.bits ? extend(&field, x.a) : 0;
}

LANEWISE(field_mask) { return low_mask(bounded(x, x.b)) << bounded(x, x.a); }

LANEWISE(extract_field) {
  const PtxType field = {x.type->kind, MIN((uint8_t)x.c, 64), 1, 0};
  x.b = (uint8_t)x.b;
  return field.bits ? extend(&field, shift_right(x)) : 0;
}

LANEWISE(insert_field) {
  int start = (uint8_t)x.c;
  if (start >= x.type->bits) return x.b;
  uint64_t mask = low_mask((uint8_t)x.d) << start;
  return (x.b & ~mask) | (x.a << start & mask);
}

LANEWISE(population) { return (uint64_t)count_ones(extend(x.type, x.a)); }

LANEWISE(leading_zeros) {
  uint64_t value = extend(x.type, x.a);
  return (uint64_t)(x.type->bits - (value ? floor_log2(value) + 1 : 0));
}

// The highest bit that differs from the sign.
LANEWISE(find_highest) {
  uint64_t value = extend(x.type, x.a);
  if (x.type->kind == KIND_SIGNED && (int64_t)value < 0) value = ~value;
  if (value == 0) return UINT32_MAX;
  int bit = floor_log2(value);
  return (uint64_t)(has_flag(x.modifiers, FLAG_SHIFT_AMOUNT) ? x.type->bits - 1 - bit : bit);
}

// The c-th set bit of a, counting from bit b: upwards, or downwards if c is negative.
LANEWISE(find_nth) {
  int64_t offset = (int32_t)x.c, left = offset < 0 ? -offset : offset;
  for (uint32_t bit = (uint32_t)x.b; bit < 32; bit += offset < 0 ? UINT32_MAX : 1) {
    if ((x.a >> bit & 1) && --left <= 0) return bit;
    if (offset == 0) break;
  }
  return UINT32_MAX;
}

LANEWISE(reverse) {
  uint64_t result = 0;
  for (int bit = 0; bit < x.type->bits; bit++) result = result << 1 | (x.a >> bit & 1);
  return result;
}

// Which of the eight source bytes becomes byte `i`; with 8 added, its sign does.
static inline unsigned byte_selector(Mode mode, uint64_t control, unsigned i) {
  unsigned start = control & 3;
  switch (mode) {
  case MODE_F4E: return start + i;
  case MODE_B4E: return (start - i) & 7;
  case MODE_RC8: return start;
  case MODE_ECL: return MAX(start, i);
  case MODE_ECR: return MIN(start, i);
  case MODE_RC16: return (start & 1) * 2 + (i & 1);
  default: return control >> 4 * i & 15;
  }
}

LANEWISE(permute) {
  uint64_t result = 0;
  for (unsigned i = 0; i < 4; i++) {
    unsigned selector = byte_selector(x.modifiers->mode, x.c, i);
    uint64_t byte = (uint8_t)(joined(x) >> 8 * (selector & 7));
    if (selector & 8) byte = byte >> 7 ? UINT8_MAX : 0;
    result |= byte << 8 * i;
  }
  return result;
}

const Form ptx_bit_forms[] = {
    FORM("and pred|" BIT_TYPES, BINARY, run_bit_and),
    FORM("or pred|" BIT_TYPES, BINARY, run_bit_or),
    FORM("xor pred|" BIT_TYPES, BINARY, run_bit_xor),
    FORM("not pred|" BIT_TYPES, UNARY, run_bit_not),
    FORM("cnot " BIT_TYPES, UNARY, run_is_zero),
    FORM("lop3 b32", TERNARY " i", run_look_up),
    FORM("shl " BIT_TYPES, "=0 0 u", run_shift_left),
    FORM("shr " BIT_TYPES "|" INTEGER_TYPES, "=0 0 u", run_shift_right),
    FORM("shf l|r clamp|wrap b32", TERNARY, run_funnel_shift),
    FORM("szext clamp|wrap u32|s32", BINARY, run_extend_field, .since = {70, 76}),
    FORM("bmsk clamp|wrap b32", BINARY, run_field_mask, .since = {70, 76}),
    FORM("bfe u32|s32|u64|s64", "=0 0 u u", run_extract_field),
    FORM("bfi b32|b64", "=0 0 0 u u", run_insert_field),
    FORM("popc b32|b64", "=u 0", run_population),
    FORM("clz b32|b64", "=u 0", run_leading_zeros),
    FORM("bfind shiftamt? u32|s32|u64|s64", "=u 0", run_find_highest),
    FORM("fns b32", TERNARY, run_find_nth, .since = {0, 60}),
    FORM("brev b32|b64", UNARY, run_reverse),
    FORM("prmt b32 f4e|b4e|rc8|ecl|ecr|rc16?", TERNARY, run_permute),
    {0},
};
