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
enum { WINDOW_BASE, WINDOW_SHAPE };
static inline int window_strides_at(int rank) { return WINDOW_SHAPE + rank; }
static inline int window_padding_at(int rank) { return WINDOW_SHAPE + 2 * rank; }
static inline int window_offsets_at(int rank) { return window_padding_at(rank) + 1; }

// In the place of the padding, this says that the base is the address of a tensor map.
enum { WINDOW_IN_MAP = 2 };
// Fills in such a window from its map.
bool ref_read_tensor_map(Interpreter *in, int rank, DataType type, uint64_t *window);

typedef struct {
  Value descriptor;
  Type narrowed; // if set, a type for the descriptor with the part of its block that is accessed
  Values indices;
  bool by_rows;            // the first index is a tensor of rows
  bool counts_halves;      // the last index counts 4-bit numbers, of which an element holds two
  Slot source;             // what to store; NO_SLOT for a load, which gives the step's result
  DescriptorReduce reduce; // 0 for a plain store
} DescriptorAccess;

void ref_plan_descriptor_access(Decoder *decoder, Step *step, const DescriptorAccess *access);
