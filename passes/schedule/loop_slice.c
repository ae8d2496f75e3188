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
    for (int i = 0; i < operand_count(*user); i++) PUSH(arena, *waiting, op_operand(*user, i));
}

static void add_waiting(LoopSlice *slice, Values waiting) {
  Arena *arena = slice->members.arena;
  while (waiting.count) {
    Value value = POP(waiting);
    if (!same(value_block(value), slice->body)) continue;
    Op op = defining_op(value);
    if (!set_add(&slice->members, exists(op) ? op.ptr : value.ptr)) continue;
    if (exists(op)) push_inputs(arena, &waiting, op);
    else if (value_index(value) > 0)
      PUSH(arena, waiting, op_operand(last_op(slice->body), value_index(value) - 1));
  }
}

void slice_add_value(LoopSlice *slice, Value value) { add_waiting(slice, VALUES(value)); }

void slice_add_inputs(LoopSlice *slice, Op op) {
  Values inputs = {0};
  push_inputs(slice->members.arena, &inputs, op);
  add_waiting(slice, inputs);
}

void slice_add_op(LoopSlice *slice, Op op) {
  if (set_add(&slice->members, op.ptr)) slice_add_inputs(slice, op);
}

Ops slice_ops(const LoopSlice *slice) {
  Ops ops = {0};
  FOR_OPS (op, slice->body)
    if (slice_has_op(slice, op)) PUSH(slice->members.arena, ops, op);
  return ops;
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

CarriedValues loop_carried_values(Arena *arena, Op loop) {
  CarriedValues carried = {0};
  Block body = op_body(loop, 0);
  Values initial = scf_for_init_args(arena, loop);
  for (int i = 0; i < initial.count; i++)
    PUSH(arena, carried,
         (Carried){initial.at[i], block_argument(body, i + 1), op_operand(last_op(body), i),
                   op_result(loop, i)});
  return carried;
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
  FOR_OPS (op, body)
    if (op_may_write_memory(op)) slice_add_op(&needed, op);
  FOR_EACH (value, carried)
    if (exists(value->result) && is_used(value->result)) slice_add_value(&needed, value->argument);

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
