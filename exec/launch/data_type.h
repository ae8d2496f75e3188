// The types that a buffer's elements and a kernel's scalar arguments can have. A value is its bit
// pattern, zero-extended to 64 bits.
#pragma once

#include "utils/error.h"
#include "utils/numbers.h"

typedef enum {
  DATA_I1, // a byte in memory
  DATA_I8,
  DATA_I16,
  DATA_I32,
  DATA_I64,
  DATA_E4M3,
  DATA_E5M2,
  DATA_E4M3FNUZ,
  DATA_E5M2FNUZ,
  DATA_E4M3B11FNUZ,
  DATA_F16,
  DATA_BF16,
  DATA_F32,
  DATA_F64,
  DATA_TYPE_COUNT,
} DataType;

const char *data_name(DataType type); // as MLIR spells it
bool data_from_name(const char *name, DataType *type);
int data_width(DataType type); // in bits
int data_bytes(DataType type);
FloatFormat data_format(DataType type); // of a float type

static inline bool data_is_float(DataType type) { return type > DATA_I64; }

// Integers are read as signed, but for i1.
double data_to_double(DataType type, uint64_t bits);

// Reads a decimal or hexadecimal number, true, false, inf or nan. An integer may be given signed
// or unsigned; one that does not fit the type is an error. A float is rounded to its type, as a
// launcher does, and so may become infinite.
bool data_parse(DataType type, const char *text, uint64_t *bits, Error *error);

typedef struct {
  char at[32];
} DataText;

// The shortest decimal that reads back as the same value.
DataText data_text(DataType type, uint64_t bits);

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
