// Expands handles one op at a time, in any order, with two kinds of temporary cast as glue:
//   1. Whatever gives a handle gives fields instead, which a "pack" joins for the old users.
//   2. Whatever passes a handle on takes fields instead, from an "unpack" of the old value.
//   3. Every unpack now reads a pack, and is replaced by that pack's operands.
//   4. So does every load and store, which thus sees the real fields, constants included.
#include "passes/ttir/handles.h"

#include "dialects/tt/functions.h"
#include "ir/rewrite.h"
#include "passes/ttir/required.h"

#include <mlir-c/BuiltinAttributes.h>
#include <string.h>

typedef struct Expansion {
  Arena *arena;
  const HandleKind *kind;
  Ops packs, unpacks;
} Expansion;

typedef enum Role {
  ROLE_NONE,
  ROLE_CARRIER,
  ROLE_SELECT,
  ROLE_POISON,
  ROLE_MAKER,
  ROLE_ACCESS
} Role;

static const char GLUE[] = "builtin.unrealized_conversion_cast";

static Role role_of(const Expansion *x, Op op) {
  switch (op_kind(op)) {
  case OP_ARITH_SELECT: return ROLE_SELECT;
  case OP_UB_POISON: return ROLE_POISON;
  case OP_TT_CALL:
  case OP_TT_RETURN: return ROLE_CARRIER;
  default: break;
  }
  const char *name = op_name(op);
  if (!strncmp(name, "scf.", strlen("scf.")) || !strncmp(name, "cf.", strlen("cf.")))
    return ROLE_CARRIER;
  if (strncmp(name, "tt.", strlen("tt.")) != 0) return ROLE_NONE;
  return x->kind->is_handle(result_type(op, 0)) ? ROLE_MAKER : ROLE_ACCESS;
}

static bool touches_handle(const Expansion *x, Op op) {
  for (int i = 0; i < operand_count(op); i++)
    if (x->kind->is_handle(operand_type(op, i))) return true;
  for (int i = 0; i < result_count(op); i++)
    if (x->kind->is_handle(result_type(op, i))) return true;
  return false;
}

// A type that is no handle is its own only field.
static Types fields_of(const Expansion *x, Type type) {
  if (x->kind->is_handle(type)) return x->kind->field_types(x->arena, type);
  return (Types){arena_copy(x->arena, &type, 1, sizeof type), 1, 1};
}

static Types expanded_types(const Expansion *x, Types types) {
  Types expanded = {0};
  FOR_EACH (type, types) {
    Types fields = fields_of(x, *type);
    FOR_EACH (field, fields) PUSH(x->arena, expanded, *field);
  }
  return expanded;
}

static void replace_by_fields(Expansion *x, Builder *b, Value old, Values fields) {
  PUSH(x->arena, x->packs, build_op(b, (OpSpec){GLUE, TYPES(type_of(old)), fields}));
  replace_uses(old, op_result(LAST(x->packs), 0));
}

static Values expanded_operands(Expansion *x, Builder *b, Op op) {
  Values expanded = values_new(x->arena, 0);
  for (int i = 0; i < operand_count(op); i++) {
    Value operand = op_operand(op, i);
    if (!x->kind->is_handle(type_of(operand))) {
      PUSH(x->arena, expanded, operand);
      continue;
    }
    Op unpack = build_op(b, (OpSpec){GLUE, fields_of(x, type_of(operand)), VALUES(operand)});
    PUSH(x->arena, x->unpacks, unpack);
    expanded = values_concat(x->arena, expanded, op_results(x->arena, unpack));
  }
  return expanded;
}

static void expand_arguments(Expansion *x, Block block) {
  for (int i = argument_count(block) - 1; i >= 0; i--) {
    Value handle = block_argument(block, i);
    if (!x->kind->is_handle(type_of(handle))) continue;
    Types types = fields_of(x, type_of(handle));
    Values fields = values_new(x->arena, types.count);
    for (int j = 0; j < types.count; j++)
      fields.at[j] = mlirBlockInsertArgument(block, i + 1 + j, types.at[j], value_loc(handle));
    Builder b = builder_at_start(x->arena, block, value_loc(handle));
    replace_by_fields(x, &b, handle, fields);
    mlirBlockEraseArgument(block, i);
  }
}

// Functions

static Attr field_attributes(const Expansion *x, Type handle, int field) {
  Context context = type_context(handle);
  int divisibility =
      x->kind->parameter_divisibility ? x->kind->parameter_divisibility(handle, field) : 1;
  MlirNamedAttribute hint = {mlirIdentifierGet(context, string_ref("tt.divisibility")),
                             attr_i32(context, divisibility)};
  return mlirDictionaryAttrGet(context, divisibility > 1, &hint);
}

static Attr expanded_attributes(const Expansion *x, Op function, Attr old, Types types,
                                bool come_from_host) {
  Context context = op_context(function);
  Attr none = mlirDictionaryAttrGet(context, 0, NULL);
  VEC(Attr) expanded = {0};
  bool any = false;
  for (int i = 0; i < types.count; i++)
    for (int field = 0, count = fields_of(x, types.at[i]).count; field < count; field++) {
      Attr attributes = exists(old) ? attr_item(old, i) : none;
      if (x->kind->is_handle(types.at[i]))
        attributes = come_from_host ? field_attributes(x, types.at[i], field) : none;
      any |= !same(attributes, none);
      PUSH(x->arena, expanded, attributes);
    }
  return any ? attr_array(context, expanded.at, expanded.count) : NO_ATTR;
}

static void expand_signature(const Expansion *x, Op function) {
  Type old = mlirTypeAttrGetValue(tt_func_function_type(function));
  Types inputs = function_inputs(x->arena, old), results = function_results(x->arena, old);
  Type now =
      function_type(op_context(function), expanded_types(x, inputs), expanded_types(x, results));
  if (same(old, now)) return;
  bool is_kernel = function_is_public(function);
  tt_func_set_function_type(function, attr_type(now));
  tt_func_set_arg_attrs(
      function, expanded_attributes(x, function, tt_func_arg_attrs(function), inputs, is_kernel));
  tt_func_set_res_attrs(
      function, expanded_attributes(x, function, tt_func_res_attrs(function), results, false));
}

// Ops

// Recounts an attribute that cuts the operands from `first` on into groups.
static void expand_group_sizes(const Expansion *x, Op old, Op now, const char *name, int first) {
  Attr groups = op_attr(old, name);
  if (!exists(groups)) return;
  int count = attr_length(groups);
  int32_t *sizes = NEW(x->arena, int32_t, count);
  for (int group = 0; group < count; group++)
    for (int i = 0; i < attr_int_item(groups, group); i++)
      sizes[group] += fields_of(x, operand_type(old, first++)).count;
  op_set_attr(now, name, attr_i32_array(op_context(old), sizes, count));
}

static Values expand_carrier(const Expansion *x, Builder *b, Op op, Types types, Values operands) {
  Op now = build_like(b, op, types, operands);
  for (int i = 0; i < region_count(op); i++)
    mlirRegionTakeBody(op_region(now, i), op_region(op, i));
  expand_group_sizes(x, op, now, "operandSegmentSizes", 0);
  if (op_kind(op) == OP_CF_SWITCH)
    expand_group_sizes(x, op, now, "case_operand_segments",
                       1 + cf_switch_default_operands(x->arena, op).count);
  if (op_kind(op) == OP_TT_CALL) {
    tt_call_set_arg_attrs(now, NO_ATTR);
    tt_call_set_res_attrs(now, NO_ATTR);
  }
  return op_results(x->arena, now);
}

static Values expanded_results(Expansion *x, Builder *b, Op op, Role role) {
  Values operands = expanded_operands(x, b, op);
  Types types = expanded_types(x, types_of(x->arena, op_results(x->arena, op)));
  if (role == ROLE_MAKER) return x->kind->make(b, op, operands);
  if (role == ROLE_CARRIER) return expand_carrier(x, b, op, types, operands);
  Values fields = values_new(x->arena, types.count);
  for (int i = 0; i < types.count; i++)
    fields.at[i] = role == ROLE_POISON
                       ? build_ub_poison(b, types.at[i])
                       : build_arith_select(b, types.at[i], operands.at[0], operands.at[1 + i],
                                            operands.at[1 + types.count + i]);
  return fields;
}

static void expand_op(Expansion *x, Op op, Role role) {
  Builder b = builder_before(x->arena, op);
  Values fields = expanded_results(x, &b, op, role);
  for (int i = 0, first = 0; i < result_count(op); i++) {
    Value old = op_result(op, i);
    int count = fields_of(x, type_of(old)).count;
    if (x->kind->is_handle(type_of(old)))
      replace_by_fields(x, &b, old, values_slice(fields, first, count));
    else replace_uses(old, fields.at[first]);
    first += count;
  }
  erase_op(op);
}

static void resolve_unpack(const Expansion *x, Op unpack) {
  Values fields = op_operands(x->arena, defining_op(op_operand(unpack, 0)));
  Builder b = builder_before(x->arena, unpack);
  // Only in an unreachable block can a handle be made from itself.
  FOR_EACH (field, fields)
    if (same(defining_op(*field), unpack)) *field = build_ub_poison(&b, type_of(*field));
  replace_op(unpack, fields);
}

static void rewrite_access(const Expansion *x, Op op) {
  Builder b = builder_before(x->arena, op);
  Value result = x->kind->access(&b, op, op_operands(x->arena, defining_op(op_operand(op, 0))));
  replace_op(op, (Values){&result, result_count(op)});
}

static bool check_op(const PassRun *run, const Expansion *x, Op op) {
  Role role = role_of(x, op);
  if (role == ROLE_NONE)
    return op_error(op, "holds a value that --%s cannot follow", run->pass->flag);
  if (role != ROLE_ACCESS) return true;
  return check_before_layouts(run, op) && (!x->kind->check || x->kind->check(op));
}

bool expand_handles(PassRun *run, const HandleKind *kind) {
  Expansion *x = &(Expansion){run->arena, kind};
  Ops ops = ops_under(x->arena, run->module), touched = {0}, accesses = {0};
  FOR_EACH (op, ops) {
    if (!touches_handle(x, *op)) continue;
    if (!check_op(run, x, *op)) return false;
    if (role_of(x, *op) == ROLE_ACCESS) PUSH(x->arena, accesses, *op);
    else PUSH(x->arena, touched, *op);
  }
  FOR_EACH (op, ops) {
    if (op_kind(*op) == OP_TT_FUNC) expand_signature(x, *op);
    for (int i = 0; i < region_count(*op); i++)
      FOR_BLOCKS (block, op_region(*op, i)) expand_arguments(x, block);
  }
  FOR_EACH (op, touched) expand_op(x, *op, role_of(x, *op));
  FOR_EACH (unpack, x->unpacks) resolve_unpack(x, *unpack);
  FOR_EACH (op, accesses) rewrite_access(x, *op);
  FOR_EACH (pack, x->packs) erase_op(*pack);
  return true;
}
