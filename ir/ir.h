// Short names for walking MLIR's IR. Every handle is owned by its context or its parent op, and is
// null when its `ptr` is. MLIR's own checks are off, so accessors here return null when an index is
// out of range or a value is of the wrong kind.
#pragma once

#include "utils/error.h"
#include "utils/vec.h"

#include <mlir-c/IR.h>
#include <stdbool.h>

typedef MlirContext Context;
typedef MlirOperation Op;
typedef MlirValue Value;
typedef MlirType Type;
typedef MlirAttribute Attr;
typedef MlirBlock Block;
typedef MlirRegion Region;
typedef MlirLocation Loc;
typedef MlirOpOperand Use;

#define exists(handle) ((handle).ptr != NULL)
#define same(a, b) ((a).ptr == (b).ptr)
#define NO_OP ((Op){NULL})
#define NO_VALUE ((Value){NULL})
#define NO_TYPE ((Type){NULL})
#define NO_ATTR ((Attr){NULL})

// Slices borrow their items. PUSH grows one by copying it into an arena first.
typedef VEC(Value) Values;
typedef VEC(Type) Types;
typedef VEC(Op) Ops;
typedef VEC(Block) Blocks;

// Literal slices, which live until the end of the enclosing C block.
#define SLICE_OF(Slice, Item, ...)                                                                 \
  ((Slice){(Item[]){__VA_ARGS__}, COUNT_OF(((Item[]){__VA_ARGS__})), 0})
#define VALUES(...) SLICE_OF(Values, Value, __VA_ARGS__)
#define TYPES(...) SLICE_OF(Types, Type, __VA_ARGS__)
#define BLOCKS(...) SLICE_OF(Blocks, Block, __VA_ARGS__)

static inline Values values_new(Arena *arena, int count) {
  return (Values){NEW(arena, Value, count), count, count};
}
static inline Values values_slice(Values values, int first, int count) {
  return (Values){count ? values.at + first : NULL, count, 0};
}
static inline Values values_from(Values values, int first) {
  return values_slice(values, first, values.count - first);
}
Values values_concat(Arena *arena, Values first, Values second);
Types types_of(Arena *arena, Values values);

static inline MlirStringRef string_ref(const char *string) {
  return mlirStringRefCreateFromCString(string);
}

// Ops

const char *op_name(Op op);
static inline Context op_context(Op op) { return mlirOperationGetContext(op); }
static inline Loc op_loc(Op op) { return mlirOperationGetLocation(op); }
static inline Block op_block(Op op) { return mlirOperationGetBlock(op); }
static inline Op op_parent(Op op) { return mlirOperationGetParentOperation(op); }
static inline Op op_next(Op op) { return exists(op) ? mlirOperationGetNextInBlock(op) : op; }
Op op_previous(Op op);
// The outermost op around this one, normally the module.
Op op_root(Op op);
// Whether `op` is `ancestor` or is nested in it.
bool op_is_inside(Op op, Op ancestor);
// The op of `block` that is or holds `op`; null if there is none.
Op op_ancestor_in(Op op, Block block);
// Both ops are in one block.
static inline bool op_is_before(Op op, Op other) { return mlirOperationIsBeforeInBlock(op, other); }

static inline int operand_count(Op op) { return (int)mlirOperationGetNumOperands(op); }
static inline int result_count(Op op) { return (int)mlirOperationGetNumResults(op); }
static inline int region_count(Op op) { return (int)mlirOperationGetNumRegions(op); }
static inline int successor_count(Op op) { return (int)mlirOperationGetNumSuccessors(op); }
Value op_operand(Op op, int index);
Value op_result(Op op, int index);
Region op_region(Op op, int index);
Block op_successor(Op op, int index);
// The first block of a region of the op.
Block op_body(Op op, int region);
Values op_operands(Arena *arena, Op op);
Values op_results(Arena *arena, Op op);

// Inherent or discardable; null when absent.
Attr op_attr(Op op, const char *name);
// A null attribute removes it.
void op_set_attr(Op op, const char *name, Attr attr);

// Values

static inline Type type_of(Value value) {
  return exists(value) ? mlirValueGetType(value) : NO_TYPE;
}
static inline Type operand_type(Op op, int index) { return type_of(op_operand(op, index)); }
static inline Type result_type(Op op, int index) { return type_of(op_result(op, index)); }
static inline Loc value_loc(Value value) { return mlirValueGetLocation(value); }
// Null for a block argument.
Op defining_op(Value value);
// The block that has the value as an argument, or holds its defining op.
Block value_block(Value value);
// Its position among its op's results or its block's arguments.
int value_index(Value value);
bool value_is_defined_inside(Value value, Op op);

static inline Use first_use(Value value) { return mlirValueGetFirstUse(value); }
static inline Use next_use(Use use) { return exists(use) ? mlirOpOperandGetNextUse(use) : use; }
static inline Op use_op(Use use) { return mlirOpOperandGetOwner(use); }
static inline int use_index(Use use) { return (int)mlirOpOperandGetOperandNumber(use); }
static inline bool is_used(Value value) { return exists(first_use(value)); }
// The op that holds the value's only use; null if there are more or none.
Op only_user(Value value);
bool op_uses(Op op, Value value); // As an operand of its own, not inside its regions.
bool op_is_used(Op op);

// Blocks

static inline Block first_block(Region region) {
  return exists(region) ? mlirRegionGetFirstBlock(region) : (Block){NULL};
}
static inline Block next_block(Block block) { return mlirBlockGetNextInRegion(block); }
static inline Op first_op(Block block) {
  return exists(block) ? mlirBlockGetFirstOperation(block) : NO_OP;
}
Op last_op(Block block);
static inline Op block_parent(Block block) { return mlirBlockGetParentOperation(block); }
static inline Region block_region(Block block) { return mlirBlockGetParentRegion(block); }
static inline int argument_count(Block block) { return (int)mlirBlockGetNumArguments(block); }
Value block_argument(Block block, int index);
Values block_arguments(Arena *arena, Block block);

// Walks. The current op or use may be erased or moved; the next one may not.

#define FOR_OPS(op, block)                                                                         \
  for (Op op = first_op(block), op##_after = op_next(op); exists(op);                              \
       op = op##_after, op##_after = op_next(op))
#define FOR_USES(use, value)                                                                       \
  for (Use use = first_use(value), use##_after = next_use(use); exists(use);                       \
       use = use##_after, use##_after = next_use(use))
#define FOR_BLOCKS(block, region)                                                                  \
  for (Block block = first_block(region); exists(block); block = next_block(block))

// Every op nested in `root`, without it, in the order of the text: parents before their children.
Ops ops_under(Arena *arena, Op root);
// The same with children before their parents.
Ops ops_under_children_first(Arena *arena, Op root);
// Their results, and the arguments of their own blocks.
Values values_defined_by(Arena *arena, Ops ops);
bool any_op_under(Arena *arena, Op root, bool (*holds)(Op));
// The blocks that the entry reaches, each after those that dominate it.
Blocks reachable_blocks(Arena *arena, Region region);

// Diagnostics. The error forms are false, for `return op_error(...)`.

typedef enum Severity { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_REMARK } Severity;
void report(Loc loc, Severity severity, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define loc_error(loc, ...) (report(loc, SEVERITY_ERROR, __VA_ARGS__), failure())
// Starts the message with "'tt.load' op ", as MLIR does.
void report_op_error(Op op, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define op_error(op, ...) (report_op_error(op, __VA_ARGS__), failure())

// The innermost file position in a location. `file` belongs to the context.
typedef struct SourceLine {
  const char *file;
  int line, column;
} SourceLine;
bool loc_source_line(Loc loc, SourceLine *found);
