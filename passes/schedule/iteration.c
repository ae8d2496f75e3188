#include "passes/schedule/iteration.h"

#include "analysis/fact_rules.h"
#include "dialects/ops.h"
#include "passes/compare.h"
#include "passes/loops.h"
#include "passes/schedule/loop_slice.h"

Iteration *iteration_at(Arena *arena, Op loop, Value counter, Value comes, const Iteration *outer) {
  Iteration *iteration = NEW(arena, Iteration, 1);
  *iteration = (Iteration){loop, counter, comes, {.arena = arena}, .outer = outer};
  map_value(&iteration->map, block_argument(op_body(loop, 0), 0), counter);
  return iteration;
}

Iteration *first_iteration(Builder *b, Op loop, const Iteration *outer) {
  Value counter = value_in(outer, scf_for_lower_bound(loop));
  Value comes = build_below(b, loop, counter, value_in(outer, scf_for_upper_bound(loop)));
  if (outer) comes = build_arith_andi(b, outer->comes, comes);
  return iteration_at(b->arena, loop, counter, comes, outer);
}

// The counter may wrap around, so the test is on the distance to the bound, which cannot.
Iteration *next_iteration(Builder *b, const Iteration *iteration) {
  Op loop = iteration->loop;
  Value step = value_in(iteration, scf_for_step(loop));
  Value bound = value_in(iteration, scf_for_upper_bound(loop));
  Value distance = build_arith_subi(b, bound, iteration->counter);
  Value goes_on = build_compare(b, CMPI_UGT, distance, step);
  Value comes = build_arith_andi(b, iteration->comes, goes_on);
  Value counter = build_arith_addi(b, iteration->counter, step);
  Iteration *next = iteration_at(b->arena, loop, counter, comes, iteration->outer);
  next->previous = iteration;
  return next;
}

Value value_in(const Iteration *iteration, Value value) {
  if (!iteration || !exists(value)) return value;
  if (!same(value_block(value), op_body(iteration->loop, 0)))
    return value_in(iteration->outer, value);
  if (set_has(&iteration->map, value.ptr)) return mapped(&iteration->map, value);
  Carried carried = carried_as(value);
  return iteration->previous ? value_in(iteration->previous, carried.next)
                             : value_in(iteration->outer, carried.initial);
}

void map_inputs(Iteration *iteration, Op op) {
  Values inputs = inputs_of(iteration->map.arena, op);
  FOR_EACH (input, inputs) map_value(&iteration->map, *input, value_in(iteration, *input));
}

Value build_mask_for(Builder *b, Op load, const Iteration *iteration) {
  return build_stricter_mask(b, load, value_in(iteration, tt_load_mask(load)), iteration->comes);
}

// Inside the loop, a divisor from outside it is one that the loop divides by anyway.
static void guard_divisions(Arena *arena, Op copy, const Iteration *iteration) {
  Ops ops = ops_under(arena, copy);
  PUSH(arena, ops, copy);
  FOR_EACH (op, ops) {
    if (!is_integer_division(op_kind(*op))) continue;
    Value divisor = op_operand(*op, 1);
    int64_t constant;
    if (match_int(divisor, &constant) && constant > 0) continue;
    bool always_runs = same(*op, copy) && iteration->is_in_loop;
    if (always_runs && !value_is_defined_inside(divisor, iteration->loop)) continue;
    Builder b = builder_before(arena, *op);
    Type type = type_of(divisor);
    Value one = build_int(&b, type, 1);
    set_operand(*op, 1, build_arith_select(&b, type, iteration->comes, divisor, one));
  }
}

void copy_for(Builder *b, Op op, Iteration *iteration) {
  b->loc = op_loc(op);
  if (op_kind(op) == OP_TT_LOAD) {
    Value mask = build_mask_for(b, op, iteration);
    Value early = build_load_like(b, op, mask, value_in(iteration, tt_load_other(op)));
    tt_load_set_ptr(defining_op(early), value_in(iteration, tt_load_ptr(op)));
    map_value(&iteration->map, op_result(op, 0), early);
  } else {
    map_inputs(iteration, op);
    guard_divisions(b->arena, clone_op(b, op, &iteration->map), iteration);
  }
}
