// Changes to existing IR, for passes. A rewrite pattern goes through its MlirRewriterBase instead.
#pragma once

#include "ir/bridge/core.h"
#include "ir/builder.h"
#include "utils/map.h"

static inline void set_operand(Op op, int index, Value value) {
  mlirOperationSetOperand(op, index, value);
}
static inline void set_operands(Op op, Values operands) {
  mlirOperationSetOperands(op, operands.count, operands.at);
}
static inline void set_type(Value value, Type type) { mlirValueSetType(value, type); }
static inline void replace_uses(Value old, Value with) { mlirValueReplaceAllUsesOfWith(old, with); }
static inline void move_before(Op op, Op other) { mlirOperationMoveBefore(op, other); }
static inline void move_after(Op op, Op other) { mlirOperationMoveAfter(op, other); }

// The op's results must have no uses left.
static inline void erase_op(Op op) { mlirOperationDestroy(op); }
// Replaces the op's results and erases it.
void replace_op(Op op, Values with);
// Erases the unused ops under `root` that have no effect, and those that only they used.
void erase_dead_ops(Arena *arena, Op root);

// A value map sends old values to new ones, and any other value to itself.
static inline void map_value(Map *map, Value old, Value now) { map_put(map, old.ptr, now.ptr); }
void map_values(Map *map, Values old, Values now);
Value mapped(const Map *map, Value old);
Values mapped_values(const Map *map, Values old);

// Copies the op, with its regions and location, onto mapped operands, and maps its results.
Op clone_op(Builder *b, Op op, Map *map);
// Copies a block's ops but the terminator, with `arguments` for its own; returns what it yields.
Values clone_body(Builder *b, Block block, Values arguments, Map *map);

// The value of an integer constant or splat constant.
bool match_int(Value value, int64_t *found);
// The scalar attribute of a constant or splat constant; null for any other value.
Attr uniform_constant(Value value);
// Integer 0, or either float zero.
bool is_zero_constant(Value value);
