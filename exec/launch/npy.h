// NumPy's .npy files.
#pragma once

#include "exec/launch/data_type.h"
#include "utils/text.h"

enum { MAX_NPY_RANK = 64 };

typedef struct {
  char kind; // NumPy's letter: b, i, u, f, c or V
  int item_bytes;
  bool big_endian; // in the file
  int rank;
  uint64_t shape[MAX_NPY_RANK];
  uint64_t count;
  const uint8_t *data; // always little-endian and in C order
} Array;

// The data lives in the arena.
bool npy_read(Arena *arena, const char *path, Array *array, Error *error);
// The contents of the array's file.
Text npy_bytes(Arena *arena, const Array *array);

// A one-dimensional array. Types that NumPy lacks become unsigned integers.
Array flat_array(DataType type, const uint8_t *data, uint64_t count);
