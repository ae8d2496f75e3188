// What the words of a mnemonic mean: `cvt.rn.ftz.f16.f32` has a rounding, a flag and two types.
#pragma once

#include "exec/sim/names.h"
#include "utils/numbers.h"

typedef enum { KIND_BITS, KIND_UNSIGNED, KIND_SIGNED, KIND_FLOAT, KIND_PREDICATE } TypeKind;

typedef struct {
  TypeKind kind;
  int bits;           // of the whole value
  int elements;       // 2 for a packed pair such as f16x2
  FloatFormat format; // of a float's elements
} PtxType;

typedef enum {
  SPACE_GENERIC,
  SPACE_SHARED,
  SPACE_LOCAL,
  SPACE_CONST,
  SPACE_PARAM,
  SPACE_GLOBAL,
} Space;

// Two numbers stand in one of these relations; a comparison is the set in which it holds.
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

// The word that picks among an instruction's variants.
typedef enum {
  MODE_NONE,
  // atom, red, redux, setp, bar.red, mma
  MODE_AND,
  MODE_OR,
  MODE_XOR,
  MODE_ADD,
  MODE_MIN,
  MODE_MAX,
  MODE_INC,
  MODE_DEC,
  MODE_EXCH,
  MODE_CAS,
  // shfl
  MODE_UP,
  MODE_DOWN,
  MODE_BFLY,
  MODE_IDX,
  // vote, match
  MODE_ALL,
  MODE_ANY,
  MODE_UNI,
  MODE_BALLOT,
  // prmt
  MODE_F4E,
  MODE_B4E,
  MODE_RC8,
  MODE_ECL,
  MODE_ECR,
  MODE_RC16,
  // testp
  MODE_FINITE,
  MODE_INFINITE,
  MODE_NUMBER,
  MODE_NOTANUMBER,
  MODE_NORMAL,
  MODE_SUBNORMAL,
  // tcgen05.cp
  MODE_NEIGHBORS, // warps 0 and 1 get the same rows
} Mode;

// The family of a Blackwell multiply's types.
typedef enum {
  INPUTS_PLAIN, // the mnemonic has no .kind
  INPUTS_F16,
  INPUTS_TF32,
  INPUTS_I8,
  INPUTS_F8F6F4,
  INPUTS_MXF8F6F4,
  INPUTS_MXF4,
  INPUTS_MXF4NVF4,
} InputKind;

enum {
  FLAG_FTZ = 1 << 0,
  FLAG_SAT = 1 << 1,
  FLAG_SATFINITE = 1 << 2,
  FLAG_RELU = 1 << 3,
  FLAG_NAN = 1 << 4,
  FLAG_ABS = 1 << 5,
  FLAG_XORSIGN = 1 << 6,
  FLAG_TO_INTEGER = 1 << 7, // the rounding is to a whole number
  FLAG_HIGH = 1 << 8,
  FLAG_CARRY_OUT = 1 << 9,
  FLAG_LEFT = 1 << 10,
  FLAG_CLAMP = 1 << 11,
  FLAG_SHIFT_AMOUNT = 1 << 12,
  FLAG_TRANSPOSE = 1 << 13,
  FLAG_CACHE_HINT = 1 << 14,
  FLAG_ALIGNED = 1 << 15,
  FLAG_POLLS = 1 << 16,     // a load that may be waiting for another program's store
  FLAG_CLUSTER = 1 << 17,   // shared memory may be another block's
  FLAG_PAIR = 1 << 18,      // .cta_group::2
  FLAG_HALVES = 1 << 19,    // a register stands for 16 bits in each of two columns
  FLAG_FOUR_ROWS = 1 << 20, // a tensor copy gathers or scatters
  FLAG_PLUS_ONE = 1 << 21,
};

enum { MAX_TYPES = 5, MAX_LAYOUTS = 2, MAX_VECTOR = 8 };

// The oldest target and PTX version that have a feature: {80, 70} is sm_80 and PTX 7.0.
typedef struct {
  int sm, ptx;
} Since;

typedef struct {
  PtxType types[MAX_TYPES]; // in the order written
  int type_count;
  bool column_major[MAX_LAYOUTS];
  int layout_count;
  int m, n, k;     // a matrix instruction's shape; .16x64b is m lanes of n bits
  int vector;      // .v4, .x4 or .4d; else 1
  int scale_block; // how many elements share a scale
  int packed_bits; // of each of the 16 elements that are unpacked from a chunk
  int shift;       // of vmad's result
  InputKind inputs;
  Rounding rounding;
  Space space;
  Mode mode;
  unsigned comparison;
  unsigned flags;
  Since since;
} Modifiers;

// Of a tensor copy. A gather or a scatter has a column and four rows.
static inline int ptx_coordinate_count(const Modifiers *modifiers) {
  return modifiers->flags & FLAG_FOUR_ROWS ? 5 : modifiers->vector;
}

// Words are given without their dot. Null if the word names no type; static otherwise.
const PtxType *ptx_type(Name word);
const char *ptx_space_name(Space space);

// Types and layouts mean what they do by their order; other words may come in any.
bool ptx_word_is_ordered(Name word);

// Adds a word's meaning and requirements. Many, cache hints for one, have only the latter.
void ptx_add_modifier(Modifiers *modifiers, Name word);
