// Comparisons and selections. Only bit 0 of a predicate counts.
#include "exec/sim/reals.h"

static inline unsigned integer_relation(const PtxType *type, uint64_t a, uint64_t b) {
  // With the sign bit flipped, signed numbers compare as unsigned ones.
  int spare = 64 - type->bits;
  uint64_t flip = (uint64_t)(type->kind == KIND_SIGNED) << 63;
  a = a << spare ^ flip;
  b = b << spare ^ flip;
  return a < b ? LESS : a == b ? EQUAL : GREATER;
}

static inline unsigned real_relation(const PtxType *type, uint64_t a, uint64_t b, bool flush) {
  double x = read_real(type->format, a, flush), y = read_real(type->format, b, flush);
  return x < y ? LESS : x == y ? EQUAL : x > y ? GREATER : UNORDERED;
}

// The operands have the last type.
static inline bool holds(const Modifiers *modifiers, uint64_t a, uint64_t b, int element) {
  const PtxType *type = &modifiers->types[modifiers->type_count - 1];
  if (type->kind != KIND_FLOAT) return modifiers->comparison & integer_relation(type, a, b);
  return modifiers->comparison & real_relation(type, element_of(type, a, element),
                                               element_of(type, b, element),
                                               has_flag(modifiers, FLAG_FTZ));
}

static inline bool combine(const Modifiers *modifiers, bool truth, uint64_t predicate) {
  switch (modifiers->mode) {
  case MODE_AND: return truth & predicate & 1;
  case MODE_OR: return (truth | predicate) & 1;
  case MODE_XOR: return (truth ^ predicate) & 1;
  default: return truth;
  }
}

// The commonest comparison, in a loop of its own.
LANEWISE(compare_integers) {
  return (x.modifiers->comparison & integer_relation(x.type, x.a, x.b)) != 0;
}

LANEWISE(first_predicate) { return combine(x.modifiers, holds(x.modifiers, x.a, x.b, 0), x.c); }

// The opposite comparison, or that of a pair's upper halves.
static uint64_t second_predicate(Inputs x) {
  bool is_pair = x.type->elements == 2;
  return combine(x.modifiers, holds(x.modifiers, x.a, x.b, is_pair) == is_pair, x.c);
}

static bool run_set_predicate(Step *step) {
  bool is_plain =
      step->modifiers->types[0].kind != KIND_FLOAT && step->modifiers->mode == MODE_NONE;
  if (step->instruction->results[1].index == SINK_ROW)
    return is_plain ? run_compare_integers(step) : run_first_predicate(step);
  Row second;
  compute_row(step, second_predicate, second);
  run_first_predicate(step);
  write_lanes(step, 1, second);
  return true;
}

// True is 1.0 or all ones, in each element.
LANEWISE(set) {
  int elements = x.modifiers->types[1].elements, width = x.type->bits / elements;
  uint64_t truth = x.type->kind == KIND_FLOAT ? write_real(x.type->format, 1) : low_mask(width);
  uint64_t result = 0;
  for (int i = 0; i < elements; i++)
    if (combine(x.modifiers, holds(x.modifiers, x.a, x.b, i), x.c)) result |= truth << i * width;
  return result;
}

LANEWISE(select_by_predicate) { return x.c & 1 ? x.a : x.b; }

LANEWISE(select_by_sign) {
  if (x.modifiers->types[1].kind == KIND_SIGNED) return (int32_t)x.c >= 0 ? x.a : x.b;
  return read_real(FLOAT_F32, x.c, has_flag(x.modifiers, FLAG_FTZ)) >= 0 ? x.a : x.b;
}

LANEWISE(test_class) {
  double value = read_real(x.type->format, x.a, false);
  bool is_subnormal = value != 0 && flush_subnormal(x.type->format, value) == 0;
  switch (x.modifiers->mode) {
  case MODE_FINITE: return isfinite(value) != 0;
  case MODE_INFINITE: return isinf(value) != 0;
  case MODE_NUMBER: return !isnan(value);
  case MODE_NOTANUMBER: return isnan(value) != 0;
  case MODE_NORMAL: return isfinite(value) && !is_subnormal; // zeros count
  default: return is_subnormal;
  }
}

#define EQUALITIES "eq|ne"
#define ORDERS EQUALITIES "|lt|le|gt|ge"
#define UNSIGNED_ORDERS ORDERS "|lo|ls|hi|hs"
#define FLOAT_ORDERS ORDERS "|equ|neu|ltu|leu|gtu|geu|num|nan"

// Each comparison may be combined with one more predicate.
#define COMBINED(words, operands, ...)                                                             \
  FORM(words, operands, __VA_ARGS__), FORM(words " and|or|xor", operands " p", __VA_ARGS__)
#define SETP(words, ...) COMBINED("setp " words, "=p| 0 0", __VA_ARGS__)
#define SET(words, ...) COMBINED("set " words, "=0 1 1", __VA_ARGS__)

const Form ptx_compare_forms[] = {
    SETP(EQUALITIES " " BIT_TYPES, run_set_predicate),
    SETP(ORDERS " " SIGNED_TYPES, run_set_predicate),
    SETP(UNSIGNED_ORDERS " " UNSIGNED_TYPES, run_set_predicate),
    SETP(FLOAT_ORDERS " ftz? f32|f16|f16x2", run_set_predicate),
    SETP(FLOAT_ORDERS " f64", run_set_predicate),
    SETP(FLOAT_ORDERS " bf16|bf16x2", run_set_predicate, .since = {90, 78}),
    SET(EQUALITIES " u32|s32|f32|f16 " BIT_TYPES, run_set),
    SET(ORDERS " u32|s32|f32|f16 " SIGNED_TYPES, run_set),
    SET(UNSIGNED_ORDERS " u32|s32|f32|f16 " UNSIGNED_TYPES, run_set),
    SET(FLOAT_ORDERS " ftz? u32|s32|f32|f16 f32", run_set),
    SET(FLOAT_ORDERS " u32|s32|f32|f16 f64", run_set),
    SET(FLOAT_ORDERS " ftz? f16 f16", run_set),
    SET(FLOAT_ORDERS " ftz? f16x2 f16x2", run_set),
    SET(FLOAT_ORDERS " ftz? u16|s16|u32|s32 f16", run_set, .since = {0, 65}),
    SET(FLOAT_ORDERS " ftz? u32|s32 f16x2", run_set, .since = {0, 65}),
    SET(FLOAT_ORDERS " bf16|u16|s16|u32|s32 bf16", run_set, .since = {90, 78}),
    SET(FLOAT_ORDERS " bf16x2|u32|s32 bf16x2", run_set, .since = {90, 78}),
    FORM("selp " REGISTER_TYPES, "=0 0 0 p", run_select_by_predicate),
    FORM("slct " REGISTER_TYPES " s32", "=0 0 0 1", run_select_by_sign),
    FORM("slct ftz? " REGISTER_TYPES " f32", "=0 0 0 1", run_select_by_sign),
    FORM("testp finite|infinite|number|notanumber|normal|subnormal f32|f64", "=p 0",
         run_test_class),
    {0},
};
