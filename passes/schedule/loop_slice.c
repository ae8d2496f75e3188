// A slice grows backwards from a list of waiting values. An argument of the body leads on to the
// value that the previous iteration yields for it.
#include "passes/schedule/loop_slice.h"

#include "dialects/ops.h"
#include "ir/rewrite.h"

LoopSlice slice_new(Arena *arena, Op loop) {
  return (LoopSlice){op_body(loop, 0), {.arena = arena}};
}

static void push_inputs(Arena *arena, Values *waiting, Op op) {
  Ops users = ops_under(arena, op);
  PUSH(arena, users, op);
  FOR_EACH (user, users)
    for (int i = 0; i < operand_count(*user); i++)
      if (same(*user, op) || !value_is_defined_inside(op_operand(*user, i), op))
        PUSH(arena, *waiting, op_operand(*user, i));
}

Values inputs_of(Arena *arena, Op op) {
  Values inputs = {0};
  push_inputs(arena, &inputs, op);
  return inputs;
}

static void add_waiting(LoopSlice *slice, Values waiting) {
  Arena *arena = slice->members.arena;
  while (waiting.count) {
    Value value = POP(waiting);
    if (!same(value_block(value), slice->body)) continue;
    Op op = defining_op(value);
    if (!set_add(&slice->members, exists(op) ? op.ptr : value.ptr)) continue;
    if (exists(op)) PUSH(arena, slice->needed, op);
    if (exists(op) && slice->stops && set_has(slice->stops, op.ptr)) continue;
    if (exists(op)) push_inputs(arena, &waiting, op);
    else if (value_index(value) > 0)
      PUSH(arena, waiting, op_operand(last_op(slice->body), value_index(value) - 1));
  }
}

void slice_add_value(LoopSlice *slice, Value value) { add_waiting(slice, VALUES(value)); }

void slice_add_inputs(LoopSlice *slice, Op op) {
  add_waiting(slice, inputs_of(slice->members.arena, op));
}

void slice_add_op(LoopSlice *slice, Op op) {
  if (set_add(&slice->members, op.ptr)) slice_add_inputs(slice, op);
}

void slice_add_outcome(LoopSlice *slice) {
  Op loop = block_parent(slice->body);
  FOR_OPS (op, slice->body)
    if (op_may_write_memory(op)) slice_add_op(slice, op);
  for (int i = 0; i < result_count(loop); i++)
    if (is_used(op_result(loop, i))) slice_add_value(slice, block_argument(slice->body, i + 1));
}

Ops slice_ops(const LoopSlice *slice) {
  Ops ops = {0};
  FOR_OPS (op, slice->body)
    if (slice_has_op(slice, op)) PUSH(slice->members.arena, ops, op);
  return ops;
}

Values slice_inputs(Arena *arena, const LoopSlice *slice) {
  Op loop = block_parent(slice->body);
  Values inputs = {0};
  PUSH(arena, inputs, scf_for_lower_bound(loop));
  PUSH(arena, inputs, scf_for_upper_bound(loop));
  PUSH(arena, inputs, scf_for_step(loop));
  Ops ops = slice_ops(slice);
  FOR_EACH (op, ops) push_inputs(arena, &inputs, *op);
  CarriedValues carried = loop_carried_values(arena, loop);
  FOR_EACH (value, carried) {
    if (!slice_has_argument(slice, value->argument)) continue;
    PUSH(arena, inputs, value->initial);
    PUSH(arena, inputs, value->next);
  }
  return inputs;
}

Map ops_that_follow_from(Arena *arena, Op op) {
  Map followers = {.arena = arena};
  for (Op next = op; exists(next); next = op_next(next)) {
    if (!same(next, op) && !set_has(&followers, next.ptr)) continue;
    for (int i = 0; i < result_count(next); i++)
      FOR_USES (use, op_result(next, i)) {
        Op user = op_ancestor_in(use_op(use), op_block(op));
        if (exists(user)) set_add(&followers, user.ptr);
      }
  }
  return followers;
}

Carried carried_as(Value argument) {
  Block body = value_block(argument);
  Op loop = block_parent(body);
  int position = value_index(argument) - 1;
  return (Carried){op_operand(loop, operand_count(loop) - result_count(loop) + position), argument,
                   op_operand(last_op(body), position), op_result(loop, position)};
}

CarriedValues loop_carried_values(Arena *arena, Op loop) {
  CarriedValues carried = {0};
  for (int i = 0; i < result_count(loop); i++)
    PUSH(arena, carried, carried_as(block_argument(op_body(loop, 0), i + 1)));
  return carried;
}

Value carry_value(Arena *arena, Op loop, CarriedValues *added, Value initial) {
  Value argument = mlirBlockAddArgument(op_body(loop, 0), type_of(initial), op_loc(loop));
  PUSH(arena, *added, (Carried){initial, argument});
  return argument;
}

void set_next_value(CarriedValues added, Value argument, Value next) {
  added.at[value_index(argument) - value_index(added.at[0].argument)].next = next;
}

static void yield_carried(Arena *arena, Block body, CarriedValues carried) {
  Values next = {0};
  FOR_EACH (value, carried) PUSH(arena, next, value->next);
  set_operands(last_op(body), next);
}

// Returns the carried values that remain.
static CarriedValues drop_unneeded(Arena *arena, Op loop, CarriedValues carried) {
  LoopSlice needed = slice_new(arena, loop);
  Block body = needed.body;
  yield_carried(arena, body, carried);
  slice_add_outcome(&needed);

  CarriedValues kept = {0};
  FOR_EACH (value, carried)
    if (slice_has_argument(&needed, value->argument)) PUSH(arena, kept, *value);
  yield_carried(arena, body, kept);
  for (Op op = op_previous(last_op(body)), previous; exists(op); op = previous) {
    previous = op_previous(op);
    if (!slice_has_op(&needed, op)) erase_op(op);
  }
  for (int i = argument_count(body) - 1; i > 0; i--)
    if (!slice_has_argument(&needed, block_argument(body, i))) mlirBlockEraseArgument(body, i);
  return kept;
}

static Op replace_loop(Arena *arena, Op loop, CarriedValues carried) {
  yield_carried(arena, op_body(loop, 0), carried);
  Values initial = {0};
  FOR_EACH (value, carried) PUSH(arena, initial, value->initial);
  Values bounds = VALUES(scf_for_lower_bound(loop), scf_for_upper_bound(loop), scf_for_step(loop));
  Builder b = builder_before(arena, loop);
  Op rebuilt =
      build_like(&b, loop, types_of(arena, initial), values_concat(arena, bounds, initial));
  mlirRegionTakeBody(op_region(rebuilt, 0), op_region(loop, 0));
  for (int i = 0; i < carried.count; i++)
    if (exists(carried.at[i].result)) replace_uses(carried.at[i].result, op_result(rebuilt, i));
  erase_op(loop);
  return rebuilt;
}

static CarriedValues carried_with(Arena *arena, Op loop, CarriedValues added) {
  CarriedValues carried = loop_carried_values(arena, loop);
  FOR_EACH (value, added) PUSH(arena, carried, *value);
  return carried;
}

Op extend_loop(Arena *arena, Op loop, CarriedValues added) {
  return replace_loop(arena, loop, carried_with(arena, loop, added));
}

Op rebuild_loop(Arena *arena, Op loop, CarriedValues added) {
  return replace_loop(arena, loop, drop_unneeded(arena, loop, carried_with(arena, loop, added)));
}

int accumulator_position(Value argument, Value next) {
  Block body = value_block(next);
  if (op_kind(block_parent(body)) != OP_SCF_FOR || !same(only_user(next), last_op(body))) return -1;
  int position = use_index(first_use(next));
  Op reader = only_user(argument);
  return same(argument, block_argument(body, position + 1)) && exists(reader) &&
                 same(op_block(reader), body)
             ? position
             : -1;
}
