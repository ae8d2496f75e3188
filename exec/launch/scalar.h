// The types that a buffer's elements and a kernel's scalar arguments can have. A value is its bit
// pattern, zero-extended to 64 bits.
#pragma once

#include "utils/error.h"
#include "utils/numbers.h"

typedef enum {
  SCALAR_I1, // a byte in memory
  SCALAR_I8,
  SCALAR_I16,
  SCALAR_I32,
  SCALAR_I64,
  SCALAR_E4M3,
  SCALAR_E5M2,
  SCALAR_E4M3FNUZ,
  SCALAR_E5M2FNUZ,
  SCALAR_E4M3B11FNUZ,
  SCALAR_F16,
  SCALAR_BF16,
  SCALAR_F32,
  SCALAR_F64,
  SCALAR_TYPE_COUNT,
} ScalarType;

const char *scalar_name(ScalarType type); // as MLIR spells it
bool scalar_from_name(const char *name, ScalarType *type);
int scalar_width(ScalarType type); // in bits
int scalar_bytes(ScalarType type);
FloatFormat scalar_format(ScalarType type); // of a float type

static inline bool scalar_is_float(ScalarType type) { return type > SCALAR_I64; }

// Integers are read as signed, but for i1.
double scalar_to_double(ScalarType type, uint64_t bits);

// Reads a decimal or hexadecimal number, true, false, inf or nan. An integer may be given signed
// or unsigned; one that does not fit the type is an error.
bool scalar_parse(ScalarType type, const char *text, uint64_t *bits, Error *error);

typedef struct {
  char at[32];
} ScalarText;

// The shortest decimal that reads back as the same value.
ScalarText scalar_text(ScalarType type, uint64_t bits);

static inline uint64_t load_bits(const uint8_t *from, int bytes) {
  uint64_t bits = 0;
  switch (bytes) { // a constant size makes each copy one instruction
  case 1: return *from;
  case 2: memcpy(&bits, from, 2); return bits;
  case 4: memcpy(&bits, from, 4); return bits;
  default: memcpy(&bits, from, 8); return bits;
  }
}

static inline void store_bits(uint8_t *to, int bytes, uint64_t bits) {
  switch (bytes) {
  case 1: *to = (uint8_t)bits; break;
  case 2: memcpy(to, &bits, 2); break;
  case 4: memcpy(to, &bits, 4); break;
  default: memcpy(to, &bits, 8); break;
  }
}
