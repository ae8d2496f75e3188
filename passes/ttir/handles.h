// Replaces a handle, that is a block pointer or a tensor descriptor, by the scalars it stands for.
#pragma once

#include "dialects/ops.h"
#include "passes/pass.h"

typedef struct HandleKind {
  bool (*is_handle)(Type type);
  Types (*field_types)(Arena *arena, Type handle);
  // What every caller guarantees a kernel parameter's field to be a multiple of. May be null.
  int (*parameter_divisibility)(Type handle, int field);

  // For a tt op that gives a handle: its fields. `operands` has fields in place of any handle.
  Values (*make)(Builder *b, Op op, Values operands);
  // For any other tt op whose first operand is a handle. `check`, which may be null, reports what
  // cannot be rewritten. `access` builds the replacement and returns its result, if it has one.
  bool (*check)(Op op);
  Value (*access)(Builder *b, Op op, Values fields);
} HandleKind;

// Fields follow handles through scf, cf, calls and arith.select. On failure nothing has changed.
bool expand_handles(PassRun *run, const HandleKind *kind);
