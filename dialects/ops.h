// Typed access to the ops of our dialects and of arith, math, scf, cf and ub, generated from their
// TableGen records: read build/dialects/ops.h.inc for the list. For an op such as tt.load there are
//
//   OP_TT_LOAD                      its kind
//   tt_load_mask(op)                an operand; null when an optional one is absent
//   tt_load_set_ptr(op, value)      replaces an operand that is present
//   tt_reduce_srcs(arena, op)       a variadic operand
//   tt_load_cache(op)               an attribute as a C enum, integer, bool or string, else an Attr
//   tt_load_has_padding(op)         whether an optional attribute is there; if not, it reads as 0
//   tt_load_set_cache(op, cache)
//   tt_reduce_combine_op(op)        a region; successors are blocks
//   build_tt_load(b, type, ptr, mask, other)
//
// A builder takes result types, operands, required attributes and successors. It takes no type if
// the result has that of the operands, and leaves regions without blocks. An accessor must be given
// an op of its own kind.
#pragma once

#include "dialects/types.h"
#include "ir/builder.h"

#include "dialects/ops.h.inc"

// OP_UNKNOWN for a null op and for an op of another dialect.
OpKind op_kind(Op op);
// "tt.load" for OP_TT_LOAD.
const char *op_kind_name(OpKind kind);
// The summary and description of one of our ops, as Markdown; else empty.
const char *op_kind_help(OpKind kind);

// A tt.load that is neither volatile nor through a block pointer.
bool is_plain_load(Op op);
// A tt.load with the pointers and attributes of `load`. The mask and `other` may be null.
Value build_load_like(Builder *b, Op load, Value mask, Value other);
// A mask for a plain load, true where `mask` and the scalar `condition` are. `mask` may be null.
Value build_stricter_mask(Builder *b, Op load, Value mask, Value condition);
// Replaces a plain load with one that touches no memory unless the scalar `condition` holds.
void mask_load(Arena *arena, Op load, Value condition);

// The op that defines `value` if it is of this kind; null otherwise.
Op defined_by(Value value, OpKind kind);
// The nearest op of this kind around `op`; null if there is none.
Op enclosing_op(Op op, OpKind kind);
Op build_gpu_barrier(Builder *b);
