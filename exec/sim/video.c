// The video instructions, on scalars, pairs and quadruples. Their types give the signs of the
// result, of a and of b; a comparison has only the last two, and its result is unsigned.
#include "exec/sim/machine.h"

static int shift_amount(const Modifiers *modifiers, int64_t b) {
  return (int)(has_flag(modifiers, FLAG_CLAMP) ? MIN(b, 32) : b % 32);
}

// The ISA's intermediate result has 34 bits.
static int64_t shifted_left(const Modifiers *modifiers, int64_t a, int64_t b) {
  return (int64_t)extend(&(PtxType){KIND_SIGNED, 34}, (uint64_t)a << shift_amount(modifiers, b));
}

typedef enum { ADD, SUBTRACT, AVERAGE, DISTANCE, LESSER, GREATEST, LEFT, RIGHT, COMPARE } Operation;

static int64_t operate(Operation operation, const Modifiers *modifiers, int64_t a, int64_t b) {
  switch (operation) {
  case ADD: return a + b;
  case SUBTRACT: return a - b;
  case AVERAGE: return (a + b + (a + b >= 0)) >> 1; // halves go away from zero
  case DISTANCE: return a < b ? b - a : a - b;
  case LESSER: return MIN(a, b);
  case GREATEST: return MAX(a, b);
  case LEFT: return shifted_left(modifiers, a, b);
  case RIGHT: return a >> shift_amount(modifiers, b);
  default: return (modifiers->comparison & (a < b ? LESS : a > b ? GREATER : EQUAL)) != 0;
  }
}

static bool result_is_signed(const Modifiers *modifiers) {
  return modifiers->type_count == 3 && modifiers->types[0].kind == KIND_SIGNED;
}

static bool source_is_signed(const Modifiers *modifiers, int source) {
  return modifiers->types[modifiers->type_count - 2 + source].kind == KIND_SIGNED;
}

static int64_t part_of(uint64_t word, int index, int bits, bool is_signed) {
  return (int64_t)extend(&(PtxType){is_signed ? KIND_SIGNED : KIND_UNSIGNED, bits},
                         word >> index * bits);
}

static uint64_t with_part(uint64_t word, int index, int bits, int64_t part) {
  uint64_t mask = low_mask(bits) << index * bits;
  return (word & ~mask) | ((uint64_t)part << index * bits & mask);
}

static int64_t saturated(const Modifiers *modifiers, int64_t value, int bits, bool is_signed) {
  int64_t least = is_signed ? -((int64_t)1 << (bits - 1)) : 0;
  return has_flag(modifiers, FLAG_SAT) ? MIN(MAX(value, least), least + (int64_t)low_mask(bits))
                                       : value;
}

static int selected_bits(Selector selector) { return selector.count ? selector.bits : 32; }

static int64_t scalar_source(const Step *step, int source, unsigned lane) {
  Selector selector = step->instruction->sources[source].selector;
  return part_of(step->in[source][lane], selector.parts[0], selected_bits(selector),
                 source_is_signed(step->modifiers, source));
}

// The result is combined with c, or else takes the place of a part of it.
static bool on_scalars(Step *step, Operation operation) {
  const Modifiers *modifiers = step->modifiers;
  Selector place = step->instruction->results[0].selector;
  Mode mode = modifiers->mode;
  bool is_signed = result_is_signed(modifiers);
  FOR_LANES (lane, step->lanes) {
    int64_t value =
        operate(operation, modifiers, scalar_source(step, 0, lane), scalar_source(step, 1, lane));
    value = saturated(modifiers, value, selected_bits(place), is_signed);
    uint64_t c = step->last_in[lane];
    if (mode)
      value = operate(mode == MODE_ADD   ? ADD
                      : mode == MODE_MIN ? LESSER
                                         : GREATEST,
                      modifiers, value, part_of(c, 0, 32, is_signed));
    step->out[0][lane] = with_part(c, place.parts[0], selected_bits(place), value);
  }
  return true;
}

// A selector counts through the parts of a and then those of b.
static int64_t packed_source(const Step *step, int source, unsigned lane, int index, int count) {
  Selector selector = step->instruction->sources[source].selector;
  uint64_t both = step->in[1][lane] << 32 | (uint32_t)step->in[0][lane];
  return part_of(both, selector.count ? selector.parts[index] : source * count + index, 32 / count,
                 source_is_signed(step->modifiers, source));
}

// The parts that the result selects are added to c, with .add, or else replace those of c.
static bool on_parts(Step *step, Operation operation, int count) {
  const Modifiers *modifiers = step->modifiers;
  Selector mask = step->instruction->results[0].selector;
  FOR_LANES (lane, step->lanes) {
    uint64_t result = step->in[2][lane];
    for (int i = 0; i < count; i++) {
      if (mask.count && !memchr(mask.parts, i, mask.count)) continue;
      int64_t part = operate(operation, modifiers, packed_source(step, 0, lane, i, count),
                             packed_source(step, 1, lane, i, count));
      part = saturated(modifiers, part, 32 / count, result_is_signed(modifiers));
      result = modifiers->mode == MODE_ADD ? result + (uint64_t)part
                                           : with_part(result, i, 32 / count, part);
    }
    step->out[0][lane] = result;
  }
  return true;
}

// The result is signed if anything is signed or negated, whatever its own type says.
static bool run_vmad(Step *step) {
  const Modifiers *modifiers = step->modifiers;
  const Operand *sources = step->instruction->sources;
  bool negates = sources[0].selector.is_negative != sources[1].selector.is_negative;
  bool subtracts = sources[2].selector.is_negative;
  bool is_signed =
      negates || subtracts || source_is_signed(modifiers, 0) || source_is_signed(modifiers, 1);
  FOR_LANES (lane, step->lanes) {
    __int128 product = (__int128)scalar_source(step, 0, lane) * scalar_source(step, 1, lane);
    int64_t c = part_of(step->in[2][lane], 0, 32, is_signed);
    __int128 sum =
        (negates ? -product : product) + (subtracts ? -c : c) + has_flag(modifiers, FLAG_PLUS_ONE);
    sum >>= modifiers->shift;
    if (has_flag(modifiers, FLAG_SAT)) sum = MIN(MAX(sum, INT64_MIN), INT64_MAX);
    step->out[0][lane] = (uint64_t)saturated(modifiers, (int64_t)sum, 32, is_signed);
  }
  return true;
}

#define ON_SCALARS(name, operation)                                                                \
  static bool run_##name(Step *step) { return on_scalars(step, operation); }
#define ON_PARTS(name, operation)                                                                  \
  static bool run_##name##2(Step * step) { return on_parts(step, operation, 2); }                  \
  static bool run_##name##4(Step * step) { return on_parts(step, operation, 4); }
#define ON_BOTH(name, operation) ON_SCALARS(name, operation) ON_PARTS(name, operation)

ON_BOTH(vadd, ADD)
ON_BOTH(vsub, SUBTRACT)
ON_BOTH(vabsdiff, DISTANCE)
ON_BOTH(vmin, LESSER)
ON_BOTH(vmax, GREATEST)
ON_BOTH(vset, COMPARE)
ON_PARTS(vavrg, AVERAGE)
ON_SCALARS(vshl, LEFT)
ON_SCALARS(vshr, RIGHT)

#define TWO_TYPES " u32|s32 u32|s32"
#define THREE_TYPES " u32|s32" TWO_TYPES
#define RELATIONS " eq|ne|lt|le|gt|ge"
#define SCALARS(name, words)                                                                       \
  FORM(#name words, "=u u.1 u.1", run_##name), FORM(#name words, "=u.1 u.1 u.1 u", run_##name),    \
      FORM(#name words " add|min|max", "=u u.1 u.1 u", run_##name)
#define PARTS(name, words)                                                                         \
  FORM(#name "2" words, "=u.2 u.2 u.2 u", run_##name##2),                                          \
      FORM(#name "4" words, "=u.4 u.4 u.4 u", run_##name##4)
#define ARITHMETIC(name) SCALARS(name, THREE_TYPES " sat?"), PARTS(name, THREE_TYPES " sat|add?")

const Form ptx_video_forms[] = {
    ARITHMETIC(vadd),
    ARITHMETIC(vsub),
    ARITHMETIC(vabsdiff),
    ARITHMETIC(vmin),
    ARITHMETIC(vmax),
    PARTS(vavrg, THREE_TYPES " sat|add?"),
    SCALARS(vset, TWO_TYPES RELATIONS),
    PARTS(vset, TWO_TYPES RELATIONS " add?"),
    SCALARS(vshl, TWO_TYPES " u32 sat? clamp|wrap"),
    SCALARS(vshr, TWO_TYPES " u32 sat? clamp|wrap"),
    FORM("vmad" THREE_TYPES " sat? shr7|shr15?", "=u u.1- u.1- u-", run_vmad),
    FORM("vmad" THREE_TYPES " po sat? shr7|shr15?", "=u u.1 u.1 u", run_vmad),
    {0},
};
