// Transfers between tensors and global memory, which every op that touches it comes down to.
#pragma once

#include "exec/ref/interpreter.h"

typedef enum {
  UPDATE_ADD,
  UPDATE_AND,
  UPDATE_OR,
  UPDATE_XOR,
  UPDATE_MIN, // of floats or signed integers, as the type is
  UPDATE_MAX,
  UPDATE_MIN_UNSIGNED,
  UPDATE_MAX_UNSIGNED,
  UPDATE_INCREMENT, // these two wrap at the operand
  UPDATE_DECREMENT,
  UPDATE_EXCHANGE,
} Update;

typedef struct {
  DataType type;
  const Tensor *addresses;
  const Tensor *mask; // may be NULL
} Transfer;

// These give a new tensor, or NULL or false after a fault. Masked elements are those of `other`, or
// zero without it.
Tensor *ref_load(Interpreter *in, const Transfer *transfer, const Tensor *other);
bool ref_store(Interpreter *in, const Transfer *transfer, const Tensor *values);
// Gives the old values. With `expected`, only the elements that equal it are updated.
Tensor *ref_update(Interpreter *in, const Transfer *transfer, Update update, const Tensor *values,
                   const Tensor *expected);

// A block pointer or a descriptor is a window on a strided array. Its words are the base, the
// shape, the strides, whether to pad with NaN, and the offsets of the block.
static inline int window_words(int rank) { return 3 * rank + 2; }
