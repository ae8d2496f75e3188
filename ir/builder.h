// Creates ops at a place in a block, each with the builder's current location.
#pragma once

#include "ir/attrs.h"

#include <mlir-c/Rewrite.h>

typedef struct Builder {
  Arena *arena;
  Context context;
  Loc loc;
  Block block;
  Op before;                 // Null: at the end of the block.
  MlirRewriterBase rewriter; // Set inside a rewrite pattern, whose driver must hear of new ops.
} Builder;

// The first two take the op's location.
Builder builder_before(Arena *arena, Op op);
Builder builder_after(Arena *arena, Op op);
Builder builder_after_value(Arena *arena, Value value);
Builder builder_at_start(Arena *arena, Block block, Loc loc);
Builder builder_at_end(Arena *arena, Block block, Loc loc);

typedef struct NamedAttr {
  const char *name;
  Attr value; // Left out when null.
} NamedAttr;
typedef VEC(NamedAttr) NamedAttrs;
#define ATTRS(...) SLICE_OF(NamedAttrs, NamedAttr, __VA_ARGS__)

typedef struct OpSpec {
  const char *name;
  Types results;
  Values operands;
  NamedAttrs attrs;
  Blocks successors;
  int regions; // They start without blocks.
} OpSpec;

Op build_op(Builder *b, OpSpec spec);
// The same for an op with one result.
static inline Value build_value(Builder *b, OpSpec spec) { return op_result(build_op(b, spec), 0); }
// An op of the same name, attributes and successors with other operands and result types, and
// regions without blocks.
Op build_like(Builder *b, Op model, Types results, Values operands);
// Puts an op that is in no block at the builder's place.
Op builder_insert(Builder *b, Op op);

// An arith.constant; a tensor type gives a splat.
Value build_constant(Builder *b, Type type, Attr scalar);
Value build_int(Builder *b, Type type, int64_t value);
static inline Value build_i32(Builder *b, int64_t value) {
  return build_int(b, int_type(b->context, 32), value);
}
Value build_number(Builder *b, Type type, double value);

Block append_block(Region region, Types arguments, Loc loc);
