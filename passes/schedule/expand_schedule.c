// Carries out schedules, and decides nothing. The ops of earlier stages are copied before the loop
// for the first iterations, and then run in its body for the iterations ahead:
//
//   for i {                                x0 = load(0)
//     x = load(i)    stage 0               x1 = load(1)
//     use(x)         stage 2       ->      for i carrying x0, x1 {
//   }                                        x2 = load(i + 2); use(x0); carry x1, x2
//                                          }
//
// The loop keeps its bounds and needs no epilogue, since what runs for an iteration that never
// comes is masked off. A value that crosses stages outside a ring is carried in registers.
#include "analysis/runs.h"
#include "passes/list.h"
#include "passes/loops.h"
#include "passes/schedule/expansion.h"
#include "passes/schedule/running_ahead.h"
#include "passes/schedule/wgmma.h"
#include "utils/bits.h"

// Before the loop

static Iteration *iteration_number(Builder *b, Iterations *iterations, int number) {
  while (iterations->count <= number) {
    b->loc = op_loc(LAST(*iterations)->loop);
    Iteration *next = next_iteration(b, LAST(*iterations));
    PUSH(b->arena, *iterations, next);
  }
  return iterations->at[number];
}

static bool fills_ring(const Schedule *schedule, Op op) {
  const Ring *ring = ring_of(schedule, op);
  return ring && !same(op, ring->wait) && !same(op, ring->release);
}

Iterations build_prologue(Expansion *x, Builder *b, const Iteration *outer, const LoopSlice *chosen,
                          bool fills) {
  const Schedule *schedule = x->schedule;
  Iterations iterations = {0};
  PUSH(x->arena, iterations, first_iteration(b, schedule->loop, outer));
  if (fills) open_rings(x, b);
  int deepest = 0, deepest_fill = 0;
  FOR_EACH (op, schedule->sequence) deepest = MAX(deepest, lead_of(schedule, *op));
  FOR_EACH (ring, schedule->rings)
    deepest_fill = MAX(deepest_fill, lead_of(schedule, (*ring)->commit));

  for (int trip = -deepest; trip < 0; trip++)
    FOR_EACH (op, schedule->sequence) {
      int number = trip + lead_of(schedule, *op);
      const Ring *ring = ring_of(schedule, *op);
      if (ring ? !fills || !fills_ring(schedule, *op) : chosen && !slice_has_op(chosen, *op))
        continue;
      // Waits count groups, so a ring that has not started yet commits empty ones.
      if (ring && same(*op, ring->commit) && trip >= -deepest_fill)
        expand_fill(x, b, *op, NULL, NO_VALUE);
      else if (ring && number >= 0)
        expand_fill(x, b, *op, iteration_number(b, &iterations, number),
                    build_i32(b, number % ring->depth));
      else if (number >= 0) copy_for(b, *op, iteration_number(b, &iterations, number));
    }
  iteration_number(b, &iterations, deepest);
  return iterations;
}

// In the loop

// A value of the body, as the iteration that is `lead` ahead has it, which the loop carries.
typedef struct Crossing {
  Value value, argument;
  int lead;
} Crossing;

typedef struct Trip {
  Expansion *x;
  Builder *before_loop, inside;
  Iterations opening;
  Iteration *ahead[MAX_STAGE + 1]; // By lead; as needed.
  VEC(Crossing) crossings;
} Trip;

// If the opening iteration comes, the distance to it is less than the loop's range, so the bound
// less that distance cannot wrap.
static Iteration *build_iteration_ahead(Trip *trip, int lead) {
  Op loop = trip->x->schedule->loop;
  Builder *outside = trip->before_loop, *inside = &trip->inside;
  outside->loc = inside->loc = op_loc(loop);
  Value counter = block_argument(op_body(loop, 0), 0), lower = scf_for_lower_bound(loop);
  if (!lead)
    return iteration_at(inside->arena, loop, counter,
                        build_int(outside, int_type(outside->context, 1), true), NULL);
  const Iteration *opening = trip->opening.at[lead];
  Value distance = build_arith_subi(outside, opening->counter, lower);
  Value shortened = build_arith_subi(outside, scf_for_upper_bound(loop), distance);
  Value limit = build_arith_select(outside, type_of(lower), opening->comes, shortened, lower);
  Value later = build_arith_addi(inside, counter, distance);
  return iteration_at(inside->arena, loop, later, build_below(inside, loop, counter, limit), NULL);
}

static Iteration *iteration_ahead(Trip *trip, int lead) {
  if (!trip->ahead[lead]) trip->ahead[lead] = build_iteration_ahead(trip, lead);
  trip->ahead[lead]->is_in_loop = true;
  return trip->ahead[lead];
}

static Value build_crossing(Trip *trip, Value value, int lead) {
  Expansion *x = trip->x;
  Value initial = value_in(trip->opening.at[lead], value);
  Value argument = carry_value(x->arena, x->schedule->loop, &x->added, initial);
  PUSH(x->arena, trip->crossings, (Crossing){value, argument, lead});
  return argument;
}

// The value as the iteration that is `lead` ahead has it in this trip.
static Value value_ahead(Trip *trip, Value value, int lead) {
  const Schedule *schedule = trip->x->schedule;
  if (!same(value_block(value), schedule->body)) return value;
  Map *map = &iteration_ahead(trip, lead)->map;
  if (set_has(map, value.ptr)) return mapped(map, value);
  Op op = defining_op(value);
  if (op_kind(op) == OP_TTG_RING_WAIT)
    map_value(map, value, build_full_slot(trip->x, &trip->inside, value));
  else if (lead > 0 || (exists(op) && lead_of(schedule, op) > 0))
    map_value(map, value, build_crossing(trip, value, lead));
  else map_value(map, value, value);
  return mapped(map, value);
}

// Each may need one more, from an iteration further ahead.
static void close_crossings(Trip *trip) {
  for (int i = 0; i < trip->crossings.count; i++) {
    Crossing crossing = trip->crossings.at[i];
    Value next = exists(defining_op(crossing.value))
                     ? value_ahead(trip, crossing.value, crossing.lead + 1)
                     : value_ahead(trip, carried_as(crossing.value).next, crossing.lead);
    set_next_value(trip->x->added, crossing.argument, next);
  }
}

static Iteration *gather_inputs(Trip *trip, Op op, int lead) {
  Iteration *iteration = iteration_ahead(trip, lead);
  Values inputs = inputs_of(trip->x->arena, op);
  trip->inside.loc = op_loc(op);
  FOR_EACH (input, inputs) value_ahead(trip, *input, lead);
  return iteration;
}

static void use_own_iteration(Trip *trip, Op op) {
  const Map *map = &gather_inputs(trip, op, 0)->map;
  Ops users = ops_under(trip->x->arena, op);
  PUSH(trip->x->arena, users, op);
  FOR_EACH (user, users)
    for (int i = 0; i < operand_count(*user); i++)
      set_operand(*user, i, mapped(map, op_operand(*user, i)));
}

static void expand_ring_step(Trip *trip, const Ring *ring, Op op, int lead) {
  Expansion *x = trip->x;
  if (same(op, ring->wait)) expand_wait(x, &trip->inside, ring);
  if (!fills_ring(x->schedule, op)) return;
  bool is_load = !is_ring_op(op) && op_kind(op) != OP_TTG_LOCAL_STORE;
  Iteration *iteration = is_load ? gather_inputs(trip, op, lead) : iteration_ahead(trip, lead);
  Value slot = slot_in_loop(x, ring, lead);
  expand_fill(x, &trip->inside, op, iteration, slot);
  if (x->relay && same(op, ring->commit))
    offer_slot_in_loop(x, &trip->inside, iteration->comes, slot);
}

static bool stays_in_loop(const Schedule *schedule, Op op) {
  return !ring_of(schedule, op) && lead_of(schedule, op) <= 0;
}

// The new body grows at the end of the old one.
static void build_trip(Trip *trip) {
  const Schedule *schedule = trip->x->schedule;
  Builder *b = &trip->inside;
  int partition = timing_in(schedule, LAST(schedule->sequence)).partition;
  bool has_advanced = false;
  FOR_EACH (op, schedule->sequence) {
    if (timing_in(schedule, *op).partition != partition) {
      partition = timing_in(schedule, *op).partition;
      b->loc = op_loc(*op);
      build_gpu_barrier(b);
      op_set_attr(schedule->loop, TURNS_ATTRIBUTE, attr_unit(b->context));
    }
    const Ring *ring = ring_of(schedule, *op);
    int lead = lead_of(schedule, *op);
    if (ring) {
      expand_ring_step(trip, ring, *op, lead);
    } else if (lead > 0) {
      copy_for(b, *op, gather_inputs(trip, *op, lead));
    } else {
      if (!has_advanced) advance_cursors(trip->x, b);
      has_advanced = true;
      use_own_iteration(trip, *op);
      move_before(*op, b->before);
    }
  }
  if (!has_advanced) advance_cursors(trip->x, b);
}

static void finish_body(Trip *trip) {
  const Schedule *schedule = trip->x->schedule;
  Op yield = last_op(schedule->body);
  gather_inputs(trip, yield, 0);
  close_crossings(trip);
  use_own_iteration(trip, yield);
  for (int i = schedule->text.count - 1; i >= 0; i--)
    if (!stays_in_loop(schedule, schedule->text.at[i])) erase_op(schedule->text.at[i]);
}

// A wait in the stage after the last is for the last iteration's dot. If it follows this
// iteration's, that may go on. If it comes first, it takes the running sum that the loop carries.
static void defer_waits(const Schedule *schedule, Builder *after_loop) {
  FOR_EACH (op, schedule->text) {
    if (op_kind(*op) != OP_TTNG_WARP_GROUP_DOT_WAIT || lead_of(schedule, *op) >= 0) continue;
    int position = use_index(first_use(op_result(*op, 0)));
    Value running = op_operand(*op, 0), carried = block_argument(schedule->body, position + 1);
    if (position_of(schedule, *op) > position_of(schedule, defining_op(running))) {
      ttng_warp_group_dot_wait_set_pendings(*op, 1);
    } else {
      replace_uses(op_result(*op, 0), running);
      replace_uses(carried, op_result(*op, 0));
      set_operand(*op, 0, carried);
    }
    wait_before_use(after_loop, op_result(schedule->loop, position));
  }
}

// Returns the loop that replaces the schedule's.
static Op expand_loop(const Schedule *schedule, const Map *contiguities) {
  Arena *arena = schedule->arena;
  Op loop = schedule->loop;
  Expansion x = {arena, schedule, contiguities, .mbarriers.arena = arena, .tokens.arena = arena};
  bool is_flattened = exists(op_attr(loop, FLATTENED_ATTRIBUTE));
  op_set_attr(loop, FLATTENED_ATTRIBUTE, NO_ATTR);
  FOR_EACH (op, schedule->text) {
    clear_timing(*op);
    op_set_attr(*op, TESTED_ATTRIBUTE, NO_ATTR);
  }

  Op extent = is_flattened ? op_parent(loop) : loop;
  Builder before_loop = builder_before(arena, loop), after_loop = builder_after(arena, loop);
  Builder before_all = builder_before(arena, extent), after_all = builder_after(arena, extent);
  Trip trip = {&x, &before_loop, builder_before(arena, last_op(schedule->body))};
  defer_waits(schedule, &after_loop);
  build_ring_barriers(&x, &before_all);
  if (is_flattened) {
    trip.opening = open_runs_early(&x, &before_all, &before_loop, &after_loop);
  } else {
    trip.opening = build_prologue(&x, &before_loop, NULL, NULL, true);
    carry_cursors(&x, &before_loop, NULL);
  }
  build_trip(&trip);
  expand_opening_waits(&x, &before_loop);
  drain_rings(&x, &after_all);
  finish_body(&trip);
  loop = rebuild_loop(arena, loop, x.added);
  if (x.relay) finish_relay(&x, loop);
  return loop;
}

// The pass

static void note_contiguities(const Schedule *schedule, const Alignments *alignments, Map *found) {
  FOR_EACH (ring, schedule->rings)
    FOR_EACH (store, (*ring)->stores) {
      Op load = load_behind(*store);
      if (op_kind(load) != OP_TT_LOAD) continue;
      int *contiguity = NEW(found->arena, int, 1);
      *contiguity = copy_contiguity(operand_type(load, 0), access_width(alignments, load));
      map_put(found, load.ptr, contiguity);
    }
}

// The loads that cross stages in registers.
static Ops loads_ahead(const Schedule *schedule) {
  Ops loads = {0};
  FOR_EACH (op, schedule->text)
    if (op_kind(*op) == OP_TT_LOAD && is_tensor_access(*op) && !ring_of(schedule, *op) &&
        lead_of(schedule, *op) > 0)
      PUSH(schedule->arena, loads, *op);
  return loads;
}

// All schedules are checked before any is expanded, while the analyses still describe the module.
static bool check_schedules(const PassRun *run, Ops loops, Map *contiguities) {
  GlobalMemory *memory = global_memory_of(run->arena, run->module);
  const Alignments *alignments = NULL;
  FOR_EACH (loop, loops) {
    Schedule schedule;
    if (!read_schedule(run->arena, *loop, &schedule) || !check_schedule(run, memory, &schedule))
      return false;
    Ops loads = loads_ahead(&schedule);
    if ((schedule.rings.count || loads.count) && !alignments)
      alignments = analyze_alignments(run->arena, run->module);
    FOR_EACH (load, loads) promise_run(alignments, *load);
    note_contiguities(&schedule, alignments, contiguities);
  }
  return true;
}

static void add_blocks(Arena *arena, Blocks *blocks, Op op) {
  for (int i = 0; i < region_count(op); i++)
    FOR_BLOCKS (block, op_region(op, i)) PUSH(arena, *blocks, block);
}

// Outer loops go first. Expanding replaces loops and drops those that nothing needs, but a body
// stays the same block.
static bool expand_loops(const PassRun *run, const Map *contiguities) {
  Blocks blocks = {0};
  add_blocks(run->arena, &blocks, run->module);
  for (int i = 0; i < blocks.count; i++)
    FOR_OPS (op, blocks.at[i]) {
      Op holder = op;
      if (is_scheduled(op)) {
        Schedule schedule;
        if (!read_schedule(run->arena, op, &schedule)) return false;
        holder = expand_loop(&schedule, contiguities);
      }
      add_blocks(run->arena, &blocks, holder);
    }
  return true;
}

static bool expand_schedule(PassRun *run) {
  op_set_attr(run->module, DECIDED_ATTRIBUTE, NO_ATTR);
  Ops ops = ops_under(run->arena, run->module), loops = {0};
  FOR_EACH (op, ops) {
    if (is_ring_op(*op) && op_kind(op_parent(*op)) != OP_SCF_FOR)
      return op_error(*op, "can be expanded only in the body of an scf.for itself");
    if (is_scheduled(*op)) PUSH(run->arena, loops, *op);
  }
  if (!loops.count) return true;
  Map contiguities = {.arena = run->arena};
  if (!check_schedules(run, loops, &contiguities) ||
      !split_off_producers(run, loops, &contiguities) || !expand_loops(run, &contiguities))
    return false;
  erase_dead_ops(run->arena, run->module);
  return true;
}

const Pass expand_schedule_pass = {
    .flag = "expand-schedule",
    .summary = "Carry out the schedules that are written on loops",
    .description =
        "Checks each schedule, and refuses one that could change what its loop computes. Ops of "
        "earlier stages then run for later iterations, rings become `cp.async` groups or TMA "
        "copies with mbarriers, and a barrier goes between partitions. A loop with a producer "
        "becomes a `ttg.warp_specialize`. `--lower-tma`, "
        "`--issue-wgmma` and the passes after them do this themselves if a schedule is left.",
    .required = true,
    .uses = USES_TARGET,
    .run = expand_schedule,
};
