// The Facts of one value from those of its op's operands: where facts.h meets the IR.
#pragma once

#include "analysis/facts.h"
#include "dialects/ops.h"

enum { MAX_TRANSFER_INPUTS = 3 };

// The bits of a tensor's element index that hold one coordinate; none for a scalar.
typedef struct BitField {
  int first, count;
} BitField;
BitField index_field(Type type, int dim);
// What contiguous elements differ by: 1, or a pointee's size in bytes.
int64_t unit_step(Type type);

// Remainders too.
bool is_integer_division(OpKind kind);

Facts unknown_facts(Type type);
// The op whose operands decide the value: its defining op, or the loop that it counts. Null for
// other arguments, and for what a loop gives.
Op op_that_computes(Value value);
// `inputs` has the facts of that op's first operands.
Facts transfer(Value value, const Facts *const inputs[MAX_TRANSFER_INPUTS]);
// Adds what the program promises about the value, in attributes and with llvm.intr.assume.
void apply_hints(Value value, Facts *facts);
