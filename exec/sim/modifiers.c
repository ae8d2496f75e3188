// Tables of the words that follow an opcode. Which words an instruction takes is its form's affair.
#include "exec/sim/modifiers.h"

#include "utils/bits.h"

#include <ctype.h>
#include <stdlib.h>

static const struct {
  const char *word;
  PtxType type;
} TYPES[] = {
    {"b1", {KIND_BITS, 1, 1, 0}},
    {"b8", {KIND_BITS, 8, 1, 0}},
    {"b16", {KIND_BITS, 16, 1, 0}},
    {"b32", {KIND_BITS, 32, 1, 0}},
    {"b64", {KIND_BITS, 64, 1, 0}},
    {"u2", {KIND_UNSIGNED, 2, 1, 0}},
    {"u4", {KIND_UNSIGNED, 4, 1, 0}},
    {"u8", {KIND_UNSIGNED, 8, 1, 0}},
    {"u16", {KIND_UNSIGNED, 16, 1, 0}},
    {"u32", {KIND_UNSIGNED, 32, 1, 0}},
    {"u64", {KIND_UNSIGNED, 64, 1, 0}},
    {"u16x2", {KIND_UNSIGNED, 32, 2, 0}},
    {"s2", {KIND_SIGNED, 2, 1, 0}},
    {"s4", {KIND_SIGNED, 4, 1, 0}},
    {"s8", {KIND_SIGNED, 8, 1, 0}},
    {"s16", {KIND_SIGNED, 16, 1, 0}},
    {"s32", {KIND_SIGNED, 32, 1, 0}},
    {"s64", {KIND_SIGNED, 64, 1, 0}},
    {"s16x2", {KIND_SIGNED, 32, 2, 0}},
    {"f16", {KIND_FLOAT, 16, 1, FLOAT_F16}},
    {"f16x2", {KIND_FLOAT, 32, 2, FLOAT_F16}},
    {"bf16", {KIND_FLOAT, 16, 1, FLOAT_BF16}},
    {"bf16x2", {KIND_FLOAT, 32, 2, FLOAT_BF16}},
    {"tf32", {KIND_FLOAT, 32, 1, FLOAT_TF32}},
    {"f32", {KIND_FLOAT, 32, 1, FLOAT_F32}},
    {"f32x2", {KIND_FLOAT, 64, 2, FLOAT_F32}},
    {"f64", {KIND_FLOAT, 64, 1, FLOAT_F64}},
    {"e4m3", {KIND_FLOAT, 8, 1, FLOAT_E4M3}},
    {"e4m3x2", {KIND_FLOAT, 16, 2, FLOAT_E4M3}},
    {"e5m2", {KIND_FLOAT, 8, 1, FLOAT_E5M2}},
    {"e5m2x2", {KIND_FLOAT, 16, 2, FLOAT_E5M2}},
    {"e2m1", {KIND_FLOAT, 4, 1, FLOAT_E2M1}},
    {"e2m1x2", {KIND_FLOAT, 8, 2, FLOAT_E2M1}},
    {"e2m3", {KIND_FLOAT, 6, 1, FLOAT_E2M3}},
    {"e2m3x2", {KIND_FLOAT, 16, 2, FLOAT_E2M3}},
    {"e3m2", {KIND_FLOAT, 6, 1, FLOAT_E3M2}},
    {"e3m2x2", {KIND_FLOAT, 16, 2, FLOAT_E3M2}},
    {"ue4m3", {KIND_FLOAT, 8, 1, FLOAT_E4M3}},
    {"ue8m0", {KIND_BITS, 8, 1, 0}},
    {"ue8m0x2", {KIND_BITS, 16, 2, 0}},
    {"pred", {KIND_PREDICATE, 1, 1, 0}},
};

typedef enum {
  ROUNDING,
  WHOLE_ROUNDING,
  SPACE,
  MODE,
  COMPARISON,
  FLAG,
  VECTOR,
  LAYOUT,
  INPUTS,
  SCALE_BLOCK,
  PACKED_BITS,
  SHIFT,
} Field;

// A word with two meanings, such as `hi`, has both; each instruction reads the field that it needs.
static const struct {
  const char *word;
  Field field;
  unsigned value;
} MEANINGS[] = {
    {"rna", ROUNDING, ROUND_NEAREST_AWAY},
    {"rz", ROUNDING, ROUND_TOWARD_ZERO},
    {"rm", ROUNDING, ROUND_DOWN},
    {"rp", ROUNDING, ROUND_UP},
    {"rni", WHOLE_ROUNDING, ROUND_NEAREST_EVEN},
    {"rzi", WHOLE_ROUNDING, ROUND_TOWARD_ZERO},
    {"rmi", WHOLE_ROUNDING, ROUND_DOWN},
    {"rpi", WHOLE_ROUNDING, ROUND_UP},

    {"global", SPACE, SPACE_GLOBAL},
    {"shared", SPACE, SPACE_SHARED},
    {"shared::cta", SPACE, SPACE_SHARED},
    {"shared::cluster", SPACE, SPACE_SHARED},
    {"shared::cluster", FLAG, FLAG_CLUSTER},
    {"local", SPACE, SPACE_LOCAL},
    {"const", SPACE, SPACE_CONST},
    {"param", SPACE, SPACE_PARAM},
    {"param::entry", SPACE, SPACE_PARAM},
    {"param::func", SPACE, SPACE_PARAM},

    {"and", MODE, MODE_AND},
    {"or", MODE, MODE_OR},
    {"xor", MODE, MODE_XOR},
    {"add", MODE, MODE_ADD},
    {"min", MODE, MODE_MIN},
    {"max", MODE, MODE_MAX},
    {"inc", MODE, MODE_INC},
    {"dec", MODE, MODE_DEC},
    {"exch", MODE, MODE_EXCH},
    {"cas", MODE, MODE_CAS},
    {"up", MODE, MODE_UP},
    {"down", MODE, MODE_DOWN},
    {"bfly", MODE, MODE_BFLY},
    {"idx", MODE, MODE_IDX},
    {"all", MODE, MODE_ALL},
    {"any", MODE, MODE_ANY},
    {"uni", MODE, MODE_UNI},
    {"ballot", MODE, MODE_BALLOT},
    {"f4e", MODE, MODE_F4E},
    {"b4e", MODE, MODE_B4E},
    {"rc8", MODE, MODE_RC8},
    {"ecl", MODE, MODE_ECL},
    {"ecr", MODE, MODE_ECR},
    {"rc16", MODE, MODE_RC16},
    {"finite", MODE, MODE_FINITE},
    {"infinite", MODE, MODE_INFINITE},
    {"number", MODE, MODE_NUMBER},
    {"notanumber", MODE, MODE_NOTANUMBER},
    {"normal", MODE, MODE_NORMAL},
    {"subnormal", MODE, MODE_SUBNORMAL},
    {"warpx2::01_23", MODE, MODE_NEIGHBORS},

    {"eq", COMPARISON, EQUAL},
    {"ne", COMPARISON, LESS | GREATER},
    {"lt", COMPARISON, LESS},
    {"le", COMPARISON, LESS | EQUAL},
    {"gt", COMPARISON, GREATER},
    {"ge", COMPARISON, GREATER | EQUAL},
    {"lo", COMPARISON, LESS},
    {"ls", COMPARISON, LESS | EQUAL},
    {"hi", COMPARISON, GREATER},
    {"hs", COMPARISON, GREATER | EQUAL},
    {"equ", COMPARISON, UNORDERED | EQUAL},
    {"neu", COMPARISON, UNORDERED | LESS | GREATER},
    {"ltu", COMPARISON, UNORDERED | LESS},
    {"leu", COMPARISON, UNORDERED | LESS | EQUAL},
    {"gtu", COMPARISON, UNORDERED | GREATER},
    {"geu", COMPARISON, UNORDERED | GREATER | EQUAL},
    {"num", COMPARISON, LESS | EQUAL | GREATER},
    {"nan", COMPARISON, UNORDERED},

    {"ftz", FLAG, FLAG_FTZ},
    {"sat", FLAG, FLAG_SAT},
    {"satfinite", FLAG, FLAG_SATFINITE},
    {"relu", FLAG, FLAG_RELU},
    {"NaN", FLAG, FLAG_NAN},
    {"abs", FLAG, FLAG_ABS},
    {"xorsign", FLAG, FLAG_XORSIGN},
    {"hi", FLAG, FLAG_HIGH},
    {"cc", FLAG, FLAG_CARRY_OUT},
    {"l", FLAG, FLAG_LEFT},
    {"clamp", FLAG, FLAG_CLAMP},
    {"shiftamt", FLAG, FLAG_SHIFT_AMOUNT},
    {"trans", FLAG, FLAG_TRANSPOSE},
    {"L2::cache_hint", FLAG, FLAG_CACHE_HINT},
    {"aligned", FLAG, FLAG_ALIGNED},
    {"volatile", FLAG, FLAG_POLLS},
    {"relaxed", FLAG, FLAG_POLLS},
    {"acquire", FLAG, FLAG_POLLS},
    {"cv", FLAG, FLAG_POLLS},
    {"cta_group::2", FLAG, FLAG_PAIR},
    {"pack::16b", FLAG, FLAG_HALVES},
    {"unpack::16b", FLAG, FLAG_HALVES},
    {"tile::gather4", FLAG, FLAG_FOUR_ROWS},
    {"tile::scatter4", FLAG, FLAG_FOUR_ROWS},
    {"po", FLAG, FLAG_PLUS_ONE},

    {"kind::f16", INPUTS, INPUTS_F16},
    {"kind::tf32", INPUTS, INPUTS_TF32},
    {"kind::i8", INPUTS, INPUTS_I8},
    {"kind::f8f6f4", INPUTS, INPUTS_F8F6F4},
    {"kind::mxf8f6f4", INPUTS, INPUTS_MXF8F6F4},
    {"kind::mxf4", INPUTS, INPUTS_MXF4},
    {"kind::mxf4nvf4", INPUTS, INPUTS_MXF4NVF4},
    {"block16", SCALE_BLOCK, 16},
    {"scale_vec::4X", SCALE_BLOCK, 16},
    {"b4x16_p64", PACKED_BITS, 4},
    {"b6x16_p32", PACKED_BITS, 6},
    {"shr7", SHIFT, 7},
    {"shr15", SHIFT, 15},

    {"v2", VECTOR, 2},
    {"v4", VECTOR, 4},
    {"v8", VECTOR, 8},
    {"x2", VECTOR, 2},
    {"x4", VECTOR, 4},
    {"x8", VECTOR, 8},
    {"x16", VECTOR, 16},
    {"x32", VECTOR, 32},
    {"x64", VECTOR, 64},
    {"x128", VECTOR, 128},
    {"2d", VECTOR, 2},
    {"3d", VECTOR, 3},
    {"4d", VECTOR, 4},
    {"5d", VECTOR, 5},
    {"row", LAYOUT, false},
    {"col", LAYOUT, true},
};

// Words that are newer than some of the instructions that take them.
static const struct {
  const char *word;
  Since since;
} REQUIREMENTS[] = {
    {"weak", {70, 60}},
    {"relaxed", {70, 60}},
    {"acquire", {70, 60}},
    {"release", {70, 60}},
    {"acq_rel", {70, 60}},
    {"cluster", {90, 78}},
    {"shared::cta", {0, 78}},
    {"shared::cluster", {90, 78}},
    {"param::entry", {0, 83}},
    {"param::func", {0, 83}},
    {"L1::evict_normal", {70, 74}},
    {"L1::evict_unchanged", {70, 74}},
    {"L1::evict_first", {70, 74}},
    {"L1::evict_last", {70, 74}},
    {"L1::no_allocate", {70, 74}},
    {"L2::64B", {75, 74}},
    {"L2::128B", {75, 74}},
    {"L2::256B", {80, 74}},
    {"L2::cache_hint", {80, 74}},
    {"NaN", {80, 70}},
    {"xorsign", {86, 72}},
    {"relu", {80, 70}},
    {"bf16", {80, 70}},
    {"bf16x2", {80, 70}},
    {"tf32", {80, 70}},
    {"u16x2", {90, 80}},
    {"s16x2", {90, 80}},
    {"f32x2", {100, 86}},
    {"cta_group::1", {100, 86}},
    {"cta_group::2", {100, 86}},
    {"tile::gather4", {100, 86}},
    {"tile::scatter4", {100, 86}},
    {"kind::mxf4nvf4", {100, 87}},
    {"block16", {100, 88}},
    {"block32", {100, 88}},
};

const PtxType *ptx_type(Name word) {
  for (int i = 0; i < COUNT_OF(TYPES); i++)
    if (name_is(word, TYPES[i].word)) return &TYPES[i].type;
  return NULL;
}

const char *ptx_space_name(Space space) {
  static const char *const names[] = {[SPACE_GENERIC] = "generic", [SPACE_SHARED] = "shared",
                                      [SPACE_LOCAL] = "local",     [SPACE_CONST] = "const",
                                      [SPACE_PARAM] = "param",     [SPACE_GLOBAL] = "global"};
  return names[space];
}

bool ptx_word_is_ordered(Name word) {
  return name_is(word, "row") || name_is(word, "col") || ptx_type(word);
}

static void ptx_require(Since *since, Since more) {
  *since = (Since){MAX(since->sm, more.sm), MAX(since->ptx, more.ptx)};
}

static void set_field(Modifiers *modifiers, Field field, unsigned value) {
  switch (field) {
  case ROUNDING: modifiers->rounding = (Rounding)value; break;
  case WHOLE_ROUNDING:
    modifiers->rounding = (Rounding)value;
    modifiers->flags |= FLAG_TO_INTEGER;
    break;
  case SPACE: modifiers->space = (Space)value; break;
  case MODE: modifiers->mode = (Mode)value; break;
  case COMPARISON: modifiers->comparison = value; break;
  case FLAG: modifiers->flags |= value; break;
  case VECTOR: modifiers->vector = (int)value; break;
  case LAYOUT: modifiers->column_major[modifiers->layout_count++] = value; break;
  case INPUTS: modifiers->inputs = (InputKind)value; break;
  case SCALE_BLOCK: modifiers->scale_block = (int)value; break;
  case PACKED_BITS: modifiers->packed_bits = (int)value; break;
  case SHIFT: modifiers->shift = (int)value; break;
  }
}

// The word is a form's m16n8k32 or m8n8, so it is well formed.
static void set_shape(Modifiers *modifiers, Name word) {
  char *next;
  modifiers->m = (int)strtoll(word.at + 1, &next, 10);
  modifiers->n = (int)strtoll(next + 1, &next, 10);
  if (next < word.at + word.length) modifiers->k = (int)strtoll(next + 1, NULL, 10);
}

// Likewise 16x64b. Other words that start with a digit, such as 2d, have no x.
static void set_lanes_and_bits(Modifiers *modifiers, Name word) {
  char *next;
  int lanes = (int)strtoll(word.at, &next, 10);
  if (*next != 'x') return;
  modifiers->m = lanes;
  modifiers->n = (int)strtoll(next + 1, NULL, 10);
}

void ptx_add_modifier(Modifiers *modifiers, Name word) {
  const PtxType *type = ptx_type(word);
  if (type) modifiers->types[modifiers->type_count++] = *type;
  if (word.at[0] == 'm' && isdigit((unsigned char)word.at[1])) set_shape(modifiers, word);
  if (isdigit((unsigned char)word.at[0])) set_lanes_and_bits(modifiers, word);
  for (int i = 0; i < COUNT_OF(MEANINGS); i++)
    if (name_is(word, MEANINGS[i].word)) set_field(modifiers, MEANINGS[i].field, MEANINGS[i].value);
  for (int i = 0; i < COUNT_OF(REQUIREMENTS); i++)
    if (name_is(word, REQUIREMENTS[i].word)) ptx_require(&modifiers->since, REQUIREMENTS[i].since);
}
