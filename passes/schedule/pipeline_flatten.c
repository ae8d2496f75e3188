// A flattened nest stays a nest, so that the inner loop is as lean as ever. Only the copies that
// open its next run move:
//
// - With cp.async, to where the present run ends, ahead of whatever is done with its result.
// - With TMA alone, into the present run. The slots go round without a break, and each one that the
//   present run leaves unused, because it is too near its end, is relayed to the next.
#include "passes/schedule/pipeline_flatten.h"

#include "dialects/ops.h"

typedef struct Relay {
  Schedule nothing;
  Expansion outer;
  Iteration next; // The first iteration of the next run that has no slot yet.
  Value slot;     // The one to offer next, before the loop.
} Relay;

// Computes what the inner loop's next run needs from the outer loop's next iteration.
static Iteration next_run(const Expansion *x, Builder *b, const Expansion *outer) {
  Value always = build_int(b, int_type(b->context, 1), true);
  Iteration at = {block_argument(op_body(outer->loop, 0), 0), always, .before_loop = true,
                  .map = map_new(x->arena)};
  FOR_EACH (value, outer->carried) PUSH(x->arena, at.carried, value->argument);
  at.carried = run_ahead(outer, b, &at).carried;
  advance_iteration(b, outer->loop, &at);
  run_ahead(outer, b, &at);
  return first_iteration(x, b, &at);
}

void open_runs_early(Expansion *x, Builder *before_nest, Builder *before_loop) {
  Relay *relay = NEW(x->arena, Relay, 1);
  relay->nothing.loop = x->schedule->outer;
  LoopSlice inputs = opening_inputs(x->arena, x->schedule, relay->nothing.loop);
  Expansion *outer = &relay->outer;
  *outer = expansion_of(x->arena, &relay->nothing, &inputs);
  Iteration at = first_iteration(outer, before_nest, NULL);
  run_ahead(outer, before_nest, &at);
  Iteration first = first_iteration(x, before_nest, &at);
  build_prologue(x, before_nest, &first, true);

  if (x->has_groups) {
    Builder after_loop = builder_after(x->arena, x->loop);
    build_drain(x, &after_loop);
    first = next_run(x, &after_loop, outer);
    build_prologue(x, &after_loop, &first, true);
    return;
  }
  Value zero = build_int(before_nest, int_type(before_nest->context, 32), 0);
  relay->slot = outer->read = carry_value(outer, zero);
  outer->phase = carry_value(outer, zero);
  relay->next = next_run(x, before_loop, outer);
  x->relay = relay;
}

// The values of an iteration that change from one to the next.
static Values state_of(Arena *arena, const Iteration *iteration) {
  return values_concat(arena, VALUES(iteration->counter, iteration->comes), iteration->carried);
}

static void set_state(Iteration *iteration, Values state) {
  iteration->counter = state.at[0];
  iteration->comes = state.at[1];
  iteration->carried = values_from(state, 2);
}

static void offer_slot(const Expansion *x, Builder *b, Value is_taken, Value slot) {
  Iteration *next = &x->relay->next, fetching = *next, advanced = *next;
  Value never = build_int(b, type_of(is_taken), false);
  fetching.comes = build_arith_select(b, type_of(never), is_taken, never, next->comes);
  fetching.slot = slot;
  advanced.carried = run_ahead(x, b, &fetching).carried;
  advance_iteration(b, x->loop, &advanced);

  Values state = state_of(x->arena, next), moved = state_of(x->arena, &advanced);
  for (int i = 0; i < state.count; i++)
    state.at[i] = build_arith_select(b, type_of(state.at[i]), is_taken, state.at[i], moved.at[i]);
  set_state(next, state);
}

void offer_opening_slot(const Expansion *x, Builder *b, Value comes) {
  offer_slot(x, b, comes, x->relay->slot);
  x->relay->slot = build_next_slot(x, b, x->relay->slot);
}

void offer_slot_in_loop(Expansion *x, Builder *b, Value comes, Value slot) {
  Values arguments = carry_values(x, state_of(x->arena, &x->relay->next));
  set_state(&x->relay->next, arguments);
  offer_slot(x, b, comes, slot);
  set_next_values(x, arguments, state_of(x->arena, &x->relay->next));
}

Ring ring_at_start(const Expansion *x) {
  return (Ring){x->relay->outer.read, x->relay->slot, x->relay->outer.phase};
}

void finish_relay(const Expansion *x, Op loop) {
  Expansion *outer = &x->relay->outer;
  set_next_value(outer, outer->read, op_result(loop, value_index(x->read) - 1));
  set_next_value(outer, outer->phase, op_result(loop, value_index(x->phase) - 1));
  extend_loop(x->arena, outer->loop, outer->added);
}
