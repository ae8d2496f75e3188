// Integer arithmetic, done in 64 bits on sources that are extended only where their upper bits
// matter. Dividing by zero gives all ones, as the hardware does.
#include "exec/sim/combine.h"

static inline bool is_signed(Inputs x) { return x.type->kind == KIND_SIGNED; }
static inline uint64_t saturate_s32(int64_t value) {
  return (uint64_t)MIN(MAX(value, INT32_MIN), INT32_MAX);
}

LANEWISE(add) { return x.a + x.b; }
LANEWISE(subtract) { return x.a - x.b; }
LANEWISE(add_saturating) { return saturate_s32((int64_t)(int32_t)x.a + (int32_t)x.b); }
LANEWISE(subtract_saturating) { return saturate_s32((int64_t)(int32_t)x.a - (int32_t)x.b); }
LANEWISE(negate) { return -x.a; }
LANEWISE(absolute) { return integer_less(x.type, x.a, 0) ? -x.a : x.a; }
LANEWISE(add_distance) { return x.c + (integer_less(x.type, x.a, x.b) ? x.b - x.a : x.a - x.b); }

static inline uint64_t rectify(Inputs x, uint64_t value) {
  return has_flag(x.modifiers, FLAG_RELU) && integer_less(x.type, value, 0) ? 0 : value;
}

LANEWISE(minimum) { return rectify(x, integer_less(x.type, x.a, x.b) ? x.a : x.b); }
LANEWISE(maximum) { return rectify(x, integer_less(x.type, x.a, x.b) ? x.b : x.a); }

static uint64_t on_halves(Inputs x, uint64_t (*compute)(Inputs)) {
  const PtxType half = {x.type->kind, 16, 1, 0};
  Inputs low = {x.modifiers, &half, .a = x.a, .b = x.b};
  Inputs high = {x.modifiers, &half, .a = x.a >> 16, .b = x.b >> 16};
  return compute(high) << 16 | (uint16_t)compute(low);
}

LANEWISE(add_halves) { return on_halves(x, add); }
LANEWISE(minimum_halves) { return on_halves(x, minimum); }
LANEWISE(maximum_halves) { return on_halves(x, maximum); }

LANEWISE(multiply_low) { return x.a * x.b; }
LANEWISE(multiply_wide) { return extend(x.type, x.a) * extend(x.type, x.b); }

LANEWISE(multiply_high) {
  if (x.type->bits < 64) return multiply_wide(x) >> x.type->bits;
  uint64_t high = (uint64_t)((unsigned __int128)x.a * x.b >> 64);
  if (is_signed(x)) high -= ((int64_t)x.a < 0 ? x.b : 0) + ((int64_t)x.b < 0 ? x.a : 0);
  return high;
}

// Of a 48-bit product, the high result is the upper 32 bits.
LANEWISE(multiply_24) {
  const PtxType narrow = {x.type->kind, 24, 1, 0};
  uint64_t product = extend(&narrow, x.a) * extend(&narrow, x.b);
  return has_flag(x.modifiers, FLAG_HIGH) ? product >> 16 : product;
}

static inline uint64_t accumulate(Inputs x, uint64_t product) {
  return has_flag(x.modifiers, FLAG_SAT) ? add_saturating((Inputs){.a = product, .b = x.c})
                                         : product + x.c;
}

LANEWISE(multiply_add_low) { return multiply_low(x) + x.c; }
LANEWISE(multiply_add_wide) { return multiply_wide(x) + x.c; }
LANEWISE(multiply_add_high) { return accumulate(x, multiply_high(x)); }
LANEWISE(multiply_add_24) { return accumulate(x, multiply_24(x)); }

LANEWISE(divide) {
  uint64_t a = extend(x.type, x.a), b = extend(x.type, x.b);
  if (b == 0) return UINT64_MAX;
  if (!is_signed(x)) return a / b;
  return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

LANEWISE(remainder_of) { return extend(x.type, x.b) ? x.a - divide(x) * x.b : UINT64_MAX; }

// The sum of `count` products of a's parts with b's bytes.
static inline uint64_t dot_product(Inputs x, int count, uint64_t bytes) {
  const PtxType part = {x.type->kind, 32 / count, 1, 0};
  const PtxType byte = {x.modifiers->types[1].kind, 8, 1, 0};
  for (int i = 0; i < count; i++)
    x.c += extend(&part, x.a >> i * part.bits) * extend(&byte, bytes >> i * byte.bits);
  return x.c;
}

LANEWISE(dot_four) { return dot_product(x, 4, x.b); }
LANEWISE(dot_two) { return dot_product(x, 2, has_flag(x.modifiers, FLAG_HIGH) ? x.b >> 16 : x.b); }

typedef enum { CARRIED_SUM, CARRIED_DIFFERENCE, CARRIED_PRODUCT } Carried;

// Extended precision. The flag is a carry after a sum and a borrow after a difference.
static bool run_carried(Step *step, Carried kind, bool uses_carry) {
  const Modifiers *modifiers = step->modifiers;
  Warp *warp = step->warp;
  int bits = modifiers->types[0].bits;
  FOR_LANES (lane, step->lanes) {
    Inputs x = {modifiers, modifiers->types, .a = step->in[0][lane], .b = step->in[1][lane]};
    if (kind == CARRIED_PRODUCT) {
      x.a = has_flag(modifiers, FLAG_HIGH) ? multiply_high(x) : multiply_low(x);
      x.b = step->in[2][lane];
    }
    unsigned __int128 a = x.a & low_mask(bits), b = x.b & low_mask(bits);
    b += uses_carry && has_lane(warp->carry, lane);
    unsigned __int128 result = kind == CARRIED_DIFFERENCE ? a - b : a + b;
    step->out[0][lane] = (uint64_t)result;
    if (has_flag(modifiers, FLAG_CARRY_OUT))
      warp->carry = (warp->carry & ~(1U << lane)) | (LaneMask)(result >> bits & 1) << lane;
  }
  return true;
}

static bool run_add_cc(Step *step) { return run_carried(step, CARRIED_SUM, false); }
static bool run_addc(Step *step) { return run_carried(step, CARRIED_SUM, true); }
static bool run_sub_cc(Step *step) { return run_carried(step, CARRIED_DIFFERENCE, false); }
static bool run_subc(Step *step) { return run_carried(step, CARRIED_DIFFERENCE, true); }
static bool run_mad_cc(Step *step) { return run_carried(step, CARRIED_PRODUCT, false); }
static bool run_madc(Step *step) { return run_carried(step, CARRIED_PRODUCT, true); }

#define WORDS "u32|s32|u64|s64"
#define HALVES "u16x2|s16x2"

const Form ptx_integer_forms[] = {
    FORM("add " INTEGER_TYPES, BINARY, run_add),
    FORM("add sat s32", BINARY, run_add_saturating),
    FORM("add " HALVES, BINARY, run_add_halves),
    FORM("sub " INTEGER_TYPES, BINARY, run_subtract),
    FORM("sub sat s32", BINARY, run_subtract_saturating),
    FORM("neg " SIGNED_TYPES, UNARY, run_negate),
    FORM("abs " SIGNED_TYPES, UNARY, run_absolute),
    FORM("sad " INTEGER_TYPES, TERNARY, run_add_distance),
    FORM("min " INTEGER_TYPES, BINARY, run_minimum),
    FORM("min relu s32", BINARY, run_minimum, .since = {90, 80}),
    FORM("min u16x2", BINARY, run_minimum_halves),
    FORM("min relu? s16x2", BINARY, run_minimum_halves),
    FORM("max " INTEGER_TYPES, BINARY, run_maximum),
    FORM("max relu s32", BINARY, run_maximum, .since = {90, 80}),
    FORM("max u16x2", BINARY, run_maximum_halves),
    FORM("max relu? s16x2", BINARY, run_maximum_halves),
    FORM("mul lo " INTEGER_TYPES, BINARY, run_multiply_low),
    FORM("mul hi " INTEGER_TYPES, BINARY, run_multiply_high),
    FORM("mul wide u16|s16|u32|s32", "=w 0 0", run_multiply_wide),
    FORM("mul24 lo|hi u32|s32", BINARY, run_multiply_24),
    FORM("mad lo " INTEGER_TYPES, TERNARY, run_multiply_add_low),
    FORM("mad hi " INTEGER_TYPES, TERNARY, run_multiply_add_high),
    FORM("mad hi sat s32", TERNARY, run_multiply_add_high),
    FORM("mad wide u16|s16|u32|s32", "=w 0 0 w", run_multiply_add_wide),
    FORM("mad24 lo|hi u32|s32", TERNARY, run_multiply_add_24),
    FORM("mad24 hi sat s32", TERNARY, run_multiply_add_24),
    FORM("div " INTEGER_TYPES, BINARY, run_divide),
    FORM("rem " INTEGER_TYPES, BINARY, run_remainder_of),
    FORM("dp4a u32|s32 u32|s32", TERNARY, run_dot_four, .since = {61, 50}),
    FORM("dp2a lo|hi u32|s32 u32|s32", TERNARY, run_dot_two, .since = {61, 50}),
    FORM("add cc " WORDS, BINARY, run_add_cc),
    FORM("addc cc? " WORDS, BINARY, run_addc),
    FORM("sub cc " WORDS, BINARY, run_sub_cc),
    FORM("subc cc? " WORDS, BINARY, run_subc),
    FORM("mad lo|hi cc " WORDS, TERNARY, run_mad_cc),
    FORM("madc lo|hi cc? " WORDS, TERNARY, run_madc),
    {0},
};
