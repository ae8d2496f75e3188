// The video instructions on pairs and quadruples, without operand selectors. Their three types give
// the signs of the result's parts, of a's and of b's.
#include "exec/sim/machine.h"

typedef int64_t Operation(int64_t a, int64_t b);

static int64_t sum(int64_t a, int64_t b) { return a + b; }
static int64_t difference(int64_t a, int64_t b) { return a - b; }
static int64_t distance(int64_t a, int64_t b) { return a < b ? b - a : a - b; }
static int64_t lesser(int64_t a, int64_t b) { return MIN(a, b); }
static int64_t greater(int64_t a, int64_t b) { return MAX(a, b); }
// Halves go away from zero.
static int64_t average(int64_t a, int64_t b) { return (a + b + (a + b >= 0)) >> 1; }

static int64_t part_of(const PtxType *type, uint64_t word, int index, int bits) {
  return (int64_t)extend(&(PtxType){type->kind, bits}, word >> index * bits);
}

static int64_t saturated(const PtxType *type, int64_t value, int bits) {
  int64_t least = type->kind == KIND_SIGNED ? -((int64_t)1 << (bits - 1)) : 0;
  return MIN(MAX(value, least), least + (int64_t)low_mask(bits));
}

// With .add, the parts' results are added to c. Otherwise they stand side by side.
static uint64_t on_parts(Inputs x, int count, Operation *operation) {
  const PtxType *types = x.modifiers->types;
  int bits = 32 / count;
  uint64_t total = x.c, packed = 0;
  for (int i = 0; i < count; i++) {
    int64_t part = operation(part_of(&types[1], x.a, i, bits), part_of(&types[2], x.b, i, bits));
    if (has_flag(x.modifiers, FLAG_SAT)) part = saturated(&types[0], part, bits);
    total += (uint64_t)part;
    packed |= ((uint64_t)part & low_mask(bits)) << i * bits;
  }
  return x.modifiers->mode == MODE_ADD ? total : packed;
}

#define SEMANTICS(name, operation)                                                                 \
  LANEWISE(name##2) { return on_parts(x, 2, operation); }                                          \
  LANEWISE(name##4) { return on_parts(x, 4, operation); }

SEMANTICS(vadd, sum)
SEMANTICS(vsub, difference)
SEMANTICS(vavrg, average)
SEMANTICS(vabsdiff, distance)
SEMANTICS(vmin, lesser)
SEMANTICS(vmax, greater)

#define VIDEO(name) FORM(#name " u32|s32 u32|s32 u32|s32 sat|add?", TERNARY, run_##name)

const Form ptx_video_forms[] = {
    VIDEO(vadd2),  VIDEO(vadd4),  VIDEO(vsub2),     VIDEO(vsub4),
    VIDEO(vavrg2), VIDEO(vavrg4), VIDEO(vabsdiff2), VIDEO(vabsdiff4),
    VIDEO(vmin2),  VIDEO(vmin4),  VIDEO(vmax2),     VIDEO(vmax4),
    {0},
};
