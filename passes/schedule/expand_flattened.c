// A flattened nest stays a nest, so that the inner loop is as lean as ever. Only the copies that
// open its next run move:
//
// - With cp.async, to where the present run ends, ahead of whatever is done with its result.
// - With TMA alone, into the present run. The slots go round without a break, and each one that the
//   present run leaves unused, because it is too near its end, is relayed to the next.
#include "passes/schedule/expansion.h"
#include "passes/schedule/running_ahead.h"

typedef struct Relay {
  const Ring *ring;
  Ops fills;
  Values arguments;      // The carried values that those read.
  const Iteration *run;  // The outer loop's next iteration.
  Values state;          // Of that run's first iteration with no slot yet: see state_of.
  CarriedValues carried; // By the outer loop: the cursor's slot and its phase.
} Relay;

static void copy_all(Builder *b, Ops ops, Iteration *iteration) {
  FOR_EACH (op, ops) copy_for(b, *op, iteration);
}

// The next iteration of the loop around `inner`, as far as `inputs` go.
static const Iteration *build_next_run(Builder *b, Op inner, Ops inputs) {
  Op outer = op_parent(inner);
  Block body = op_body(outer, 0);
  Value always = build_int(b, int_type(b->context, 1), true);
  Iteration *present = iteration_at(b->arena, outer, block_argument(body, 0), always, NULL);
  Values arguments = block_arguments(b->arena, body);
  map_values(&present->map, arguments, arguments);
  // A load that has run is not repeated, as what it read may have been overwritten since.
  FOR_EACH (op, inputs)
    if (op_kind(*op) == OP_TT_LOAD && op_is_before(*op, inner))
      map_value(&present->map, op_result(*op, 0), op_result(*op, 0));
    else copy_for(b, *op, present);
  Iteration *next = next_iteration(b, present);
  copy_all(b, inputs, next);
  return next;
}

// The values that change from one iteration to the next.
static Values state_of(Arena *arena, const Relay *relay, const Iteration *iteration) {
  Values state = values_concat(arena, VALUES(iteration->counter), VALUES(iteration->comes));
  FOR_EACH (argument, relay->arguments) PUSH(arena, state, value_in(iteration, *argument));
  return state;
}

static void offer_slot(Expansion *x, Builder *b, Value is_taken, Value slot) {
  Relay *relay = x->relay;
  Values state = relay->state;
  Value never = build_int(b, type_of(is_taken), false);
  Value fetches = build_arith_select(b, type_of(never), is_taken, never, state.at[1]);
  Iteration *waiting = iteration_at(x->arena, x->schedule->loop, state.at[0], fetches, relay->run);
  map_values(&waiting->map, relay->arguments, values_from(state, 2));
  FOR_EACH (op, relay->fills)
    if (ring_of(x->schedule, *op)) expand_fill(x, b, *op, waiting, slot);
    else copy_for(b, *op, waiting);

  waiting->comes = state.at[1];
  relay->state = state_of(x->arena, relay, next_iteration(b, waiting));
  for (int i = 0; i < state.count; i++)
    relay->state.at[i] =
        build_arith_select(b, type_of(state.at[i]), is_taken, state.at[i], relay->state.at[i]);
}

void offer_slot_in_loop(Expansion *x, Builder *b, Value comes, Value slot) {
  Values arguments = x->relay->state;
  FOR_EACH (value, arguments) *value = carry_value(x->arena, x->schedule->loop, &x->added, *value);
  offer_slot(x, b, comes, slot);
  for (int i = 0; i < arguments.count; i++)
    set_next_value(x->added, arguments.at[i], x->relay->state.at[i]);
}

static void start_relay(Expansion *x, Builder *before_nest, Builder *before_loop,
                        const LoopSlice *fills, Ops inputs, Iterations opening) {
  Op loop = x->schedule->loop, outer = op_parent(loop);
  Relay *relay = x->relay = NEW(x->arena, Relay, 1);
  *relay = (Relay){x->schedule->rings.at[0], slice_ops(fills)};
  for (int i = 1; i < argument_count(fills->body); i++)
    if (slice_has_argument(fills, block_argument(fills->body, i)))
      PUSH(x->arena, relay->arguments, block_argument(fills->body, i));
  relay->run = build_next_run(before_loop, loop, inputs);
  relay->state = state_of(x->arena, relay, first_iteration(before_loop, loop, relay->run));

  Value zero = build_i32(before_nest, 0);
  Cursor start = {.slots[0] = carry_value(x->arena, outer, &relay->carried, zero)};
  start.phase = carry_value(x->arena, outer, &relay->carried, zero);
  for (int lead = 0; lead + 1 < relay->ring->depth; lead++) {
    offer_slot(x, before_loop, opening.at[lead]->comes, start.slots[lead]);
    start.slots[lead + 1] = build_next_slot(before_loop, start.slots[lead], relay->ring->depth);
  }
  carry_cursors(x, before_loop, &start);
}

static bool can_relay(const Schedule *schedule) {
  const Ring *ring = schedule->rings.at[0];
  return schedule->rings.count == 1 && !ring->has_groups &&
         lead_of(schedule, ring->acquire) == ring->depth - 1;
}

Iterations open_runs_early(Expansion *x, Builder *before_nest, Builder *before_loop,
                           Builder *after_loop) {
  Op outer = op_parent(x->schedule->loop);
  LoopSlice fills = ring_fills(x->schedule), needed = opening_inputs(x->arena, &fills);
  Ops inputs = slice_ops(&needed);
  Iteration *first_run = first_iteration(before_nest, outer, NULL);
  copy_all(before_nest, inputs, first_run);
  build_prologue(x, before_nest, first_run, &fills, true);

  Iterations opening = build_prologue(x, before_loop, NULL, NULL, false);
  if (can_relay(x->schedule)) {
    start_relay(x, before_nest, before_loop, &fills, inputs, opening);
  } else {
    drain_rings(x, after_loop);
    build_prologue(x, after_loop, build_next_run(after_loop, x->schedule->loop, inputs), &fills,
                   true);
    carry_cursors(x, before_loop, NULL);
  }
  return opening;
}

void finish_relay(const Expansion *x, Op loop) {
  const Cursor *cursor = &x->cursors[x->relay->ring->depth];
  CarriedValues carried = x->relay->carried;
  carried.at[0].next = op_result(loop, value_index(cursor->slots[0]) - 1);
  carried.at[1].next = op_result(loop, value_index(cursor->phase) - 1);
  extend_loop(x->arena, op_parent(loop), carried);
}
