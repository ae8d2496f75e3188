#include "ir/builder.h"

static Builder builder_at(Arena *arena, Block block, Op before, Loc loc) {
  return (Builder){.arena = arena,
                   .context = mlirLocationGetContext(loc),
                   .loc = loc,
                   .block = block,
                   .before = before};
}

Builder builder_before(Arena *arena, Op op) {
  return builder_at(arena, op_block(op), op, op_loc(op));
}

Builder builder_after(Arena *arena, Op op) {
  return builder_at(arena, op_block(op), op_next(op), op_loc(op));
}

Builder builder_after_value(Arena *arena, Value value) {
  Op op = defining_op(value);
  return exists(op) ? builder_after(arena, op)
                    : builder_at_start(arena, value_block(value), value_loc(value));
}

Builder builder_at_start(Arena *arena, Block block, Loc loc) {
  return builder_at(arena, block, first_op(block), loc);
}

Builder builder_at_end(Arena *arena, Block block, Loc loc) {
  return builder_at(arena, block, NO_OP, loc);
}

Op builder_insert(Builder *b, Op op) {
  if (!exists(b->rewriter)) {
    mlirBlockInsertOwnedOperationBefore(b->block, b->before, op);
    return op;
  }
  if (exists(b->before)) mlirRewriterBaseSetInsertionPointBefore(b->rewriter, b->before);
  else mlirRewriterBaseSetInsertionPointToEnd(b->rewriter, b->block);
  return mlirRewriterBaseInsert(b->rewriter, op);
}

Op build_op(Builder *b, OpSpec spec) {
  MlirOperationState state = mlirOperationStateGet(string_ref(spec.name), b->loc);
  if (spec.results.count) mlirOperationStateAddResults(&state, spec.results.count, spec.results.at);
  if (spec.operands.count)
    mlirOperationStateAddOperands(&state, spec.operands.count, spec.operands.at);
  if (spec.successors.count)
    mlirOperationStateAddSuccessors(&state, spec.successors.count, spec.successors.at);
  FOR_EACH (attr, spec.attrs) {
    if (!exists(attr->value)) continue;
    MlirNamedAttribute named = {mlirIdentifierGet(b->context, string_ref(attr->name)), attr->value};
    mlirOperationStateAddAttributes(&state, 1, &named);
  }
  for (int i = 0; i < spec.regions; i++) {
    Region region = mlirRegionCreate();
    mlirOperationStateAddOwnedRegions(&state, 1, &region);
  }
  return builder_insert(b, mlirOperationCreate(&state));
}

Op build_like(Builder *b, Op model, Types results, Values operands) {
  OpSpec spec = {op_name(model), results, operands, .regions = region_count(model)};
  for (intptr_t i = 0, count = mlirOperationGetNumAttributes(model); i < count; i++) {
    MlirNamedAttribute named = mlirOperationGetAttribute(model, i);
    PUSH(b->arena, spec.attrs, (NamedAttr){mlirIdentifierStr(named.name).data, named.attribute});
  }
  for (int i = 0; i < successor_count(model); i++)
    PUSH(b->arena, spec.successors, op_successor(model, i));
  return build_op(b, spec);
}

static Value build_typed_constant(Builder *b, Type type, Attr value) {
  return build_value(b, (OpSpec){"arith.constant", TYPES(type), .attrs = ATTRS({"value", value})});
}

Value build_constant(Builder *b, Type type, Attr scalar) {
  return build_typed_constant(b, type, attr_splat(type, scalar));
}

Value build_int(Builder *b, Type type, int64_t value) {
  return build_constant(b, type, attr_int(element_type(type), value));
}

Value build_number(Builder *b, Type type, double value) {
  return build_typed_constant(b, type, attr_number(type, value));
}

Block append_block(Region region, Types arguments, Loc loc) {
  Block block = mlirBlockCreate(0, NULL, NULL);
  FOR_EACH (type, arguments) mlirBlockAddArgument(block, *type, loc);
  mlirRegionAppendOwnedBlock(region, block);
  return block;
}
