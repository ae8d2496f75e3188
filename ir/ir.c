#include "ir/ir.h"

#include "ir/bridge/core.h"
#include "utils/map.h"
#include "utils/text.h"

#include <mlir-c/Diagnostics.h>

Values values_concat(Arena *arena, Values first, Values second) {
  Values both = values_new(arena, first.count + second.count);
  for (int i = 0; i < first.count; i++) both.at[i] = first.at[i];
  for (int i = 0; i < second.count; i++) both.at[first.count + i] = second.at[i];
  return both;
}

Types types_of(Arena *arena, Values values) {
  Types types = {0};
  FOR_EACH (value, values) PUSH(arena, types, type_of(*value));
  return types;
}

// MLIR ends the strings that it interns with a NUL.
const char *op_name(Op op) { return mlirIdentifierStr(mlirOperationGetName(op)).data; }

Op op_previous(Op op) { return bridge_previous_op(op); }

Op op_root(Op op) {
  while (exists(op_parent(op))) op = op_parent(op);
  return op;
}

bool op_is_inside(Op op, Op ancestor) {
  while (exists(op) && !same(op, ancestor)) op = op_parent(op);
  return exists(op);
}

Op op_ancestor_in(Op op, Block block) {
  while (exists(op) && !same(op_block(op), block)) op = op_parent(op);
  return op;
}

static bool in_range(int index, int count) { return index >= 0 && index < count; }

Value op_operand(Op op, int index) {
  return in_range(index, operand_count(op)) ? mlirOperationGetOperand(op, index) : NO_VALUE;
}

Value op_result(Op op, int index) {
  return in_range(index, result_count(op)) ? mlirOperationGetResult(op, index) : NO_VALUE;
}

Region op_region(Op op, int index) {
  return in_range(index, region_count(op)) ? mlirOperationGetRegion(op, index) : (Region){NULL};
}

Block op_successor(Op op, int index) {
  return in_range(index, successor_count(op)) ? mlirOperationGetSuccessor(op, index)
                                              : (Block){NULL};
}

Block op_body(Op op, int region) { return first_block(op_region(op, region)); }

Values op_operands(Arena *arena, Op op) {
  Values operands = values_new(arena, operand_count(op));
  for (int i = 0; i < operands.count; i++) operands.at[i] = mlirOperationGetOperand(op, i);
  return operands;
}

Values op_results(Arena *arena, Op op) {
  Values results = values_new(arena, result_count(op));
  for (int i = 0; i < results.count; i++) results.at[i] = mlirOperationGetResult(op, i);
  return results;
}

Attr op_attr(Op op, const char *name) {
  return mlirOperationGetAttributeByName(op, string_ref(name));
}

void op_set_attr(Op op, const char *name, Attr attr) {
  if (exists(attr)) mlirOperationSetAttributeByName(op, string_ref(name), attr);
  else mlirOperationRemoveAttributeByName(op, string_ref(name));
}

Op defining_op(Value value) {
  return exists(value) && mlirValueIsAOpResult(value) ? mlirOpResultGetOwner(value) : NO_OP;
}

Block value_block(Value value) {
  Op op = defining_op(value);
  return exists(op) ? op_block(op) : mlirBlockArgumentGetOwner(value);
}

int value_index(Value value) {
  return (int)(mlirValueIsAOpResult(value) ? mlirOpResultGetResultNumber(value)
                                           : mlirBlockArgumentGetArgNumber(value));
}

bool value_is_defined_inside(Value value, Op op) {
  return op_is_inside(block_parent(value_block(value)), op);
}

bool op_uses(Op op, Value value) {
  for (int i = 0; i < operand_count(op); i++)
    if (same(op_operand(op, i), value)) return true;
  return false;
}

Op only_user(Value value) {
  Use use = first_use(value);
  return exists(use) && !exists(next_use(use)) ? use_op(use) : NO_OP;
}

bool op_is_used(Op op) {
  for (int i = 0; i < result_count(op); i++)
    if (is_used(op_result(op, i))) return true;
  return false;
}

Op last_op(Block block) { return exists(block) ? bridge_last_op(block) : NO_OP; }

Value block_argument(Block block, int index) {
  return in_range(index, argument_count(block)) ? mlirBlockGetArgument(block, index) : NO_VALUE;
}

Values block_arguments(Arena *arena, Block block) {
  Values arguments = values_new(arena, argument_count(block));
  for (int i = 0; i < arguments.count; i++) arguments.at[i] = mlirBlockGetArgument(block, i);
  return arguments;
}

static void collect_ops(Arena *arena, Op root, bool children_first, Ops *found) {
  for (int i = 0; i < region_count(root); i++)
    FOR_BLOCKS (block, op_region(root, i))
      FOR_OPS (op, block) {
        if (!children_first) PUSH(arena, *found, op);
        collect_ops(arena, op, children_first, found);
        if (children_first) PUSH(arena, *found, op);
      }
}

Ops ops_under(Arena *arena, Op root) {
  Ops found = {0};
  collect_ops(arena, root, false, &found);
  return found;
}

Ops ops_under_children_first(Arena *arena, Op root) {
  Ops found = {0};
  collect_ops(arena, root, true, &found);
  return found;
}

bool any_op_under(Arena *arena, Op root, bool (*holds)(Op)) {
  Ops ops = ops_under(arena, root);
  FOR_EACH (op, ops)
    if (holds(*op)) return true;
  return false;
}

// Reverse post-order, with a stack of our own since chains of blocks can be long.
Blocks reachable_blocks(Arena *arena, Region region) {
  typedef struct Visit {
    Block block;
    int successors_done;
  } Visit;
  VEC(Visit) path = {0};
  Map seen = {.arena = arena};
  Blocks finished = {0}, ordered = {0};
  if (exists(first_block(region))) PUSH(arena, path, (Visit){first_block(region), 0});
  while (path.count) {
    Op exit = last_op(LAST(path).block);
    int remaining = exists(exit) ? successor_count(exit) - LAST(path).successors_done++ : 0;
    if (remaining == 0) {
      Block done = POP(path).block;
      PUSH(arena, finished, done);
      continue;
    }
    Block successor = op_successor(exit, remaining - 1);
    if (set_add(&seen, successor.ptr)) PUSH(arena, path, (Visit){successor, 0});
  }
  for (int i = finished.count - 1; i >= 0; i--) PUSH(arena, ordered, finished.at[i]);
  return ordered;
}

__attribute__((format(printf, 4, 0))) static void
report_formatted(Loc loc, Severity severity, Op about, const char *format, va_list arguments) {
  Arena arena = {0};
  Text message = {.arena = &arena};
  if (exists(about)) text_format(&message, "'%s' op ", op_name(about));
  text_vformat(&message, format, arguments);
  if (severity == SEVERITY_ERROR) mlirEmitError(loc, message.at);
  else if (severity == SEVERITY_WARNING) bridge_emit_warning(loc, message.at);
  else bridge_emit_remark(loc, message.at);
  arena_free(&arena);
}

void report(Loc loc, Severity severity, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report_formatted(loc, severity, NO_OP, format, arguments);
  va_end(arguments);
}

void report_op_error(Op op, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report_formatted(op_loc(op), SEVERITY_ERROR, op, format, arguments);
  va_end(arguments);
}

bool loc_source_line(Loc loc, SourceLine *found) {
  Loc position = bridge_file_location(loc);
  if (!exists(position)) return false;
  *found = (SourceLine){mlirIdentifierStr(mlirLocationFileLineColRangeGetFilename(position)).data,
                        mlirLocationFileLineColRangeGetStartLine(position),
                        mlirLocationFileLineColRangeGetStartColumn(position)};
  return true;
}

Values values_defined_by(Arena *arena, Ops ops) {
  Values values = {0};
  FOR_EACH (op, ops) {
    for (int i = 0; i < result_count(*op); i++) PUSH(arena, values, op_result(*op, i));
    for (int region = 0; region < region_count(*op); region++)
      FOR_BLOCKS (block, op_region(*op, region))
        for (int i = 0; i < argument_count(block); i++)
          PUSH(arena, values, block_argument(block, i));
  }
  return values;
}
