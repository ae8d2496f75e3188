// Edits of one op. A value that stands for a long computation is cut off from it, above by a
// constant or a fresh load and below by a store of its own.
#include "debug/reduce/edits.h"

#include "dialects/ops.h"
#include "exec/ref/ref.h"

#include <mlir-c/BuiltinAttributes.h>

static bool holds_numbers(Type type) { return scalar_of(type) != SCALAR_OTHER; }

// With several alternatives for each result, the one that the site's choice names.
static Value chosen_result(const Site *site, int alternatives) {
  return op_result(site->op, site->choice / alternatives);
}

static bool is_in_kernel(const Site *site) {
  Op kernel = ref_find_kernel(site->module);
  return exists(kernel) && op_is_inside(site->op, kernel);
}

// An op with effects stays until nothing uses it.
static EditResult replace_result(const Site *site, Value result, Value with) {
  replace_uses(result, with);
  if (!op_is_used(site->op) && !op_may_write_memory(site->op)) erase_op(site->op);
  return EDIT_MADE;
}

EditResult drop_op(const Site *site) {
  Op op = site->op;
  if (site->choice > 0 || op_is_used(op) || op_is_terminator(op)) return EDIT_EXHAUSTED;
  erase_op(op);
  return EDIT_MADE;
}

// Values

// Two different numbers tell operands apart, and zero is false.
EditResult use_constant(const Site *site) {
  static const double NUMBERS[] = {1, 0, 3};
  Value result = chosen_result(site, COUNT_OF(NUMBERS));
  double number = NUMBERS[site->choice % COUNT_OF(NUMBERS)];
  if (!exists(result) || exists(uniform_constant(result))) return EDIT_EXHAUSTED;
  Type type = type_of(result);
  if (!is_used(result) || !holds_numbers(type) || (scalar_of(type) == SCALAR_I1 && number > 1))
    return EDIT_DECLINED;
  Builder b = builder_before(site->arena, site->op);
  return replace_result(site, result, build_number(&b, type, number));
}

// The op's operands first, and then the nearest values above it.
static Values earlier_values(Arena *arena, Op op, Type type) {
  Values all = op_operands(arena, op);
  for (Op at = op; op_kind(at) != OP_TT_FUNC && exists(op_block(at)); at = op_parent(at)) {
    for (Op above = op_previous(at); exists(above); above = op_previous(above))
      for (int i = 0; i < result_count(above); i++) PUSH(arena, all, op_result(above, i));
    all = values_concat(arena, all, block_arguments(arena, op_block(at)));
  }
  Values found = {0};
  Map seen = {.arena = arena};
  FOR_EACH (value, all)
    if (same(type_of(*value), type) && set_add(&seen, value->ptr)) PUSH(arena, found, *value);
  return found;
}

EditResult use_earlier_value(const Site *site) {
  enum { TRIED = 3 };
  Value result = chosen_result(site, TRIED);
  if (!exists(result)) return EDIT_EXHAUSTED;
  Values candidates = earlier_values(site->arena, site->op, type_of(result));
  int index = site->choice % TRIED;
  if (!is_used(result) || !candidates.count || index >= candidates.count) return EDIT_DECLINED;
  return replace_result(site, result, candidates.at[index]);
}

EditResult repeat_operand(const Site *site) {
  enum { MAX_OPERANDS = 3 };
  int count = operand_count(site->op);
  if (count > MAX_OPERANDS || site->choice >= count * count) return EDIT_EXHAUSTED;
  Value old = op_operand(site->op, site->choice / count);
  Value other = op_operand(site->op, site->choice % count);
  if (same(old, other) || !same(type_of(old), type_of(other))) return EDIT_DECLINED;
  set_operand(site->op, site->choice / count, other);
  return EDIT_MADE;
}

// New buffers

// A constant is one op and takes any layout, but only a range is known to be contiguous.
static Value build_offsets(Builder *b, Type type, bool wants_range) {
  Type i32 = int_type(b->context, 32);
  Type integers = with_element(type, i32);
  int32_t count = (int32_t)element_count(type);
  if (!exists(encoding_of(type)) && (wants_range || rank_of(type) == 1)) {
    Value range = build_tt_make_range(b, tensor_type(&(Shape){1, {count}}, i32, NO_ATTR), 0, count);
    return rank_of(type) == 1 ? range : build_tt_reshape(b, integers, range);
  }
  int32_t *offsets = NEW(b->arena, int32_t, count);
  for (int32_t i = 0; i < count; i++) offsets[i] = i;
  Attr value = mlirDenseElementsAttrInt32Get(integers, count, offsets);
  return build_value(b,
                     (OpSpec){"arith.constant", TYPES(integers), .attrs = ATTRS({"value", value})});
}

// The addresses of a dense array of `type`, in a new parameter.
static Value build_new_array(const Site *site, Builder *b, Type type, bool wants_range) {
  Type pointer = pointer_type(element_type(type));
  Value base = add_pointer_parameter(site->arena, ref_find_kernel(site->module), pointer);
  if (!is_tensor(type)) return base;
  Type pointers = with_element(type, pointer);
  Value bases = build_tt_splat(b, pointers, base);
  if (element_count(type) == 1) return bases;
  return build_value(
      b, (OpSpec){"tt.addptr", TYPES(pointers),
                  VALUES(bases, build_offsets(b, type, wants_range || site->is_for_triton))});
}

static bool can_use_new_buffer(const Site *site, Type type) {
  return !gives_arguments(site->inputs) && is_in_kernel(site) && holds_numbers(type) &&
         !exists(enclosing_op(site->op, OP_TT_REDUCE)) &&
         !exists(enclosing_op(site->op, OP_TT_SCAN));
}

EditResult use_new_input(const Site *site) {
  Value result = chosen_result(site, 2);
  if (!exists(result)) return EDIT_EXHAUSTED;
  Type type = type_of(result);
  bool is_addresses = type_holds_pointers(type) && !type_is_block_pointer(type);
  if (is_addresses) type = with_element(type, pointee_type(type));
  if (!is_used(result) || !can_use_new_buffer(site, type) ||
      (site->choice % 2 && rank_of(type) < 2))
    return EDIT_DECLINED;
  Builder b = builder_before(site->arena, site->op);
  Value addresses = build_new_array(site, &b, type, site->choice % 2);
  return replace_result(site, result,
                        is_addresses ? addresses
                                     : build_tt_load(&b, type, addresses, NO_VALUE, NO_VALUE));
}

static bool writes_global_memory(Op op) {
  OpKind kind = op_kind(op);
  return kind == OP_TT_STORE || kind == OP_TT_ATOMIC_RMW || kind == OP_TT_ATOMIC_CAS ||
         kind == OP_TT_DESCRIPTOR_STORE || kind == OP_TT_DESCRIPTOR_REDUCE ||
         kind == OP_TT_DESCRIPTOR_SCATTER;
}

// Moves a loop's body into one with these operands, whose results are what the body yields.
static Op rebuild_loop(Arena *arena, Op loop, Values operands, Values old_results) {
  Builder b = builder_before(arena, loop);
  Types types = types_of(arena, op_operands(arena, last_op(op_body(loop, 0))));
  Op rebuilt = build_like(&b, loop, types, operands);
  mlirRegionTakeBody(op_region(rebuilt, 0), op_region(loop, 0));
  for (int i = 0; i < old_results.count; i++)
    replace_uses(old_results.at[i], op_result(rebuilt, i));
  erase_op(loop);
  return rebuilt;
}

// Makes the loop around `value` give it as its last result.
static Value carry_out(Arena *arena, Op loop, Value value) {
  Builder b = builder_before(arena, loop);
  Block body = op_body(loop, 0);
  Value first = build_number(&b, type_of(value), 0);
  mlirBlockAddArgument(body, type_of(value), op_loc(loop));
  set_operands(last_op(body),
               values_concat(arena, op_operands(arena, last_op(body)), VALUES(value)));
  loop = rebuild_loop(arena, loop, values_concat(arena, op_operands(arena, loop), VALUES(first)),
                      op_results(arena, loop));
  return op_result(loop, result_count(loop) - 1);
}

static Values without_value(Arena *arena, Values values, int index) {
  return values_concat(arena, values_slice(values, 0, index), values_from(values, index + 1));
}

// The value keeps what it had before the loop.
static Op stop_carrying(Arena *arena, Op loop, int index) {
  int position = operand_count(loop) - result_count(loop) + index;
  Block body = op_body(loop, 0);
  replace_uses(block_argument(body, index + 1), op_operand(loop, position));
  replace_uses(op_result(loop, index), op_operand(loop, position));
  set_operands(last_op(body), without_value(arena, op_operands(arena, last_op(body)), index));
  mlirBlockEraseArgument(body, (unsigned)index + 1);
  return rebuild_loop(arena, loop, without_value(arena, op_operands(arena, loop), position),
                      without_value(arena, op_results(arena, loop), index));
}

// Where there are floats, integers are mostly addresses and masks: many, and seldom what is wrong.
static bool is_worth_keeping(Ops ops, Value value) {
  bool has_floats = false;
  FOR_EACH (op, ops) has_floats |= is_float(element_type(result_type(*op, 0)));
  return !has_floats || is_float(element_type(type_of(value)));
}

// A store in a loop keeps some passes from it, so the second choice stores after the loop.
EditResult keep_one_value(const Site *site) {
  Value value = chosen_result(site, 2);
  if (!exists(value) || exists(uniform_constant(value))) return EDIT_EXHAUSTED;
  Op loop = op_parent(site->op);
  bool leaves_loop = site->choice % 2;
  if (!can_use_new_buffer(site, type_of(value)) || (leaves_loop && op_kind(loop) != OP_SCF_FOR))
    return EDIT_DECLINED;
  Ops ops = ops_under(site->arena, site->module);
  if (!is_worth_keeping(ops, value)) return EDIT_DECLINED;
  FOR_EACH (op, ops)
    if (writes_global_memory(*op) && !op_is_used(*op) && !same(*op, site->op)) erase_op(*op);
  if (leaves_loop) {
    loop = defining_op(carry_out(site->arena, loop, value));
    while (result_count(loop) > 1) loop = stop_carrying(site->arena, loop, 0);
    value = op_result(loop, 0);
  }
  Builder b = builder_after_value(site->arena, value);
  build_tt_store(&b, build_new_array(site, &b, type_of(value), false), value, NO_VALUE);
  return EDIT_MADE;
}

EditResult drop_mask(const Site *site) {
  Op op = site->op;
  Builder b = builder_before(site->arena, op);
  if (site->choice > 0) return EDIT_EXHAUSTED;
  if (op_kind(op) == OP_TT_LOAD && exists(tt_load_mask(op))) {
    replace_op(op,
               VALUES(build_tt_load(&b, result_type(op, 0), tt_load_ptr(op), NO_VALUE, NO_VALUE)));
  } else if (op_kind(op) == OP_TT_STORE && exists(tt_store_mask(op))) {
    build_tt_store(&b, tt_store_ptr(op), tt_store_value(op), NO_VALUE);
    erase_op(op);
  } else {
    return EDIT_EXHAUSTED;
  }
  return EDIT_MADE;
}

// Control flow

// `skipped` of the values that the block yields are not the op's results.
static EditResult inline_block(const Site *site, Block block, Values arguments, int skipped) {
  if (!exists(block) || exists(next_block(block))) return EDIT_DECLINED;
  Builder b = builder_before(site->arena, site->op);
  Map map = {.arena = site->arena};
  replace_op(site->op, values_from(clone_body(&b, block, arguments, &map), skipped));
  return EDIT_MADE;
}

// The operands are the selector, and then each successor's arguments in turn.
static EditResult take_one_way(const Site *site) {
  Op op = site->op;
  Block target = op_successor(op, site->choice);
  if (!exists(target)) return EDIT_EXHAUSTED;
  int first = 1;
  for (int i = 0; i < site->choice; i++) first += argument_count(op_successor(op, i));
  Builder b = builder_before(site->arena, op);
  Values arguments = values_slice(op_operands(site->arena, op), first, argument_count(target));
  build_op(&b, (OpSpec){"cf.br", .operands = arguments, .successors = BLOCKS(target)});
  erase_op(op);
  return EDIT_MADE;
}

static EditResult inline_call(const Site *site) {
  FOR_OPS (function, op_body(site->module, 0))
    if (op_kind(function) == OP_TT_FUNC && !op_is_inside(site->op, function) &&
        !strcmp(tt_func_sym_name(function), tt_call_callee(site->op)))
      return inline_block(site, op_body(function, 0), op_operands(site->arena, site->op), 0);
  return EDIT_EXHAUSTED;
}

EditResult drop_control_flow(const Site *site) {
  Op op = site->op;
  Arena *arena = site->arena;
  OpKind kind = op_kind(op);
  if (kind == OP_CF_COND_BR || kind == OP_CF_SWITCH) return take_one_way(site);
  if (kind == OP_SCF_IF && site->choice < region_count(op))
    return inline_block(site, op_body(op, site->choice), (Values){0}, 0);
  if (site->choice > 0) return EDIT_EXHAUSTED;
  if (kind == OP_TT_CALL) return inline_call(site);
  if (kind == OP_SCF_WHILE) return inline_block(site, op_body(op, 0), op_operands(arena, op), 1);
  if (kind != OP_SCF_FOR) return EDIT_EXHAUSTED;
  Values first =
      values_concat(arena, VALUES(scf_for_lower_bound(op)), scf_for_init_args(arena, op));
  return inline_block(site, op_body(op, 0), first, 0);
}

EditResult drop_carried_value(const Site *site) {
  if (op_kind(site->op) != OP_SCF_FOR || site->choice >= result_count(site->op))
    return EDIT_EXHAUSTED;
  stop_carrying(site->arena, site->op, site->choice);
  return EDIT_MADE;
}
