// Rewrites a loop so that its fetches run `stages - 1` iterations ahead. The slice that computes
// their addresses is copied before the loop, once for each of those iterations, and once more at
// the top of the body, with carried values of its own. The loop keeps its bounds and needs no
// epilogue, since fetches for iterations that never come are masked off.
//
// On the shared route an iteration is
//
//   wait for this iteration's copies
//   copy into the slot that the last iteration read, and commit
//   the old body, reading this iteration's slot
//
// and one barrier after the wait both publishes the one slot and frees the other.
#include "dialects/ops.h"
#include "passes/gpu/pipeline_schedule.h"
#include "passes/gpu/tile_buffers.h"
#include "passes/ttir/loops.h"
#include "utils/rewrite.h"

typedef struct Expansion {
  Arena *arena;
  const Schedule *schedule;
  Op loop;
  Ops ahead;             // The fetches and all that they depend on.
  CarriedValues carried; // Those that `ahead` reads.
  CarriedValues added;
  Values slots; // For each fetch on the shared route.
} Expansion;

// An iteration as the slice that runs ahead sees it.
typedef struct Iteration {
  Value counter;
  Value comes;    // Whether the loop gets this far.
  Values carried; // Like Expansion's.
  Value slot;
  bool before_loop;
} Iteration;

// What the slice gives: for each fetch a token or a tile, and the next iteration's carried values.
typedef struct Fetched {
  Values results, carried;
} Fetched;

// Counting iterations

static Value build_compare(Builder *b, Value x, CmpIPredicate predicate, Value y) {
  return build_arith_cmpi(b, int_type(b->context, 1), x, y, predicate);
}

static Value build_below(Builder *b, Op loop, Value counter, Value bound) {
  return build_compare(b, counter, scf_for_unsigned_cmp(loop) ? CMPI_ULT : CMPI_SLT, bound);
}

static Value build_i32(Builder *b, int number) {
  return build_int(b, int_type(b->context, 32), number);
}

// The counter may wrap around, so the test is on the distance to the bound, which cannot.
static void advance(Builder *b, Op loop, Iteration *iteration) {
  Value step = scf_for_step(loop);
  Value distance = build_arith_subi(b, scf_for_upper_bound(loop), iteration->counter);
  iteration->comes =
      build_arith_andi(b, iteration->comes, build_compare(b, distance, CMPI_UGT, step));
  iteration->counter = build_arith_addi(b, iteration->counter, step);
}

// Copying the slice

static Value build_mask(Builder *b, Op load, const Map *map, Value comes) {
  Type type = mask_type(operand_type(load, 0));
  if (is_tensor(type)) comes = build_tt_splat(b, type, comes);
  Value mask = tt_load_mask(load);
  return exists(mask) ? build_arith_andi(b, mapped(map, mask), comes) : comes;
}

static Value mapped_other(const Map *map, Op load) {
  return exists(tt_load_other(load)) ? mapped(map, tt_load_other(load)) : NO_VALUE;
}

static Value build_early_load(Builder *b, Op load, Map *map, Value comes) {
  Value mask = build_mask(b, load, map, comes);
  Value early = build_load_like(b, load, mask, mapped_other(map, load));
  tt_load_set_ptr(defining_op(early), mapped(map, tt_load_ptr(load)));
  map_value(map, op_result(load, 0), early);
  return early;
}

static Type slot_type(const Fetch *fetch) {
  return tile_buffer_type(result_type(fetch->load, 0), &fetch->swizzle, true);
}

static Value build_copy(Builder *b, const Fetch *fetch, Value slots, const Iteration *iteration,
                        const Map *map) {
  Op load = fetch->load;
  Value mask = build_mask(b, load, map, iteration->comes);
  Value slot = build_ttg_memdesc_index(b, slot_type(fetch), slots, iteration->slot);
  Value token = build_ttg_async_copy_global_to_local(b, token_type(b->context),
                                                     mapped(map, tt_load_ptr(load)), slot, mask,
                                                     mapped_other(map, load));
  Op copy = defining_op(token);
  ttg_async_copy_global_to_local_set_cache(copy, tt_load_cache(load));
  ttg_async_copy_global_to_local_set_evict(copy, tt_load_evict(load));
  ttg_async_copy_global_to_local_set_contiguity(copy, fetch->width);
  return token;
}

// An iteration that never comes divides by one. Inside the loop, a divisor from outside it is one
// that the loop divides by anyway.
static void guard_divisions(const Expansion *x, Op copy, const Iteration *iteration) {
  Ops ops = ops_under(x->arena, copy);
  PUSH(x->arena, ops, copy);
  FOR_EACH (op, ops) {
    if (!is_integer_division(*op)) continue;
    Value divisor = op_operand(*op, 1);
    int64_t constant;
    if (match_int(divisor, &constant) && constant > 0) continue;
    bool always_runs = same(*op, copy) && !iteration->before_loop;
    if (always_runs && !value_is_defined_inside(divisor, x->loop)) continue;
    Builder b = builder_before(x->arena, *op);
    Type type = type_of(divisor);
    Value one = build_int(&b, type, 1);
    set_operand(*op, 1, build_arith_select(&b, type, iteration->comes, divisor, one));
  }
}

static Fetched fetched_new(const Expansion *x) {
  return (Fetched){values_new(x->arena, x->schedule->fetches.count),
                   values_new(x->arena, x->carried.count)};
}

static Fetched run_ahead(const Expansion *x, Builder *b, const Iteration *iteration) {
  Map map = {.arena = x->arena};
  map_value(&map, block_argument(op_body(x->loop, 0), 0), iteration->counter);
  for (int i = 0; i < x->carried.count; i++)
    map_value(&map, x->carried.at[i].argument, iteration->carried.at[i]);

  Fetches fetches = x->schedule->fetches;
  bool copies = x->schedule->route == ROUTE_SHARED;
  Fetched fetched = fetched_new(x);
  int next = 0;
  FOR_EACH (op, x->ahead) {
    b->loc = op_loc(*op);
    if (next < fetches.count && same(*op, fetches.at[next].load)) {
      Value result = copies ? build_copy(b, &fetches.at[next], x->slots.at[next], iteration, &map)
                            : build_early_load(b, *op, &map, iteration->comes);
      fetched.results.at[next++] = result;
    } else if (op_kind(*op) == OP_TT_LOAD) {
      build_early_load(b, *op, &map, iteration->comes);
    } else {
      guard_divisions(x, clone_op(b, *op, &map), iteration);
    }
  }
  b->loc = op_loc(x->loop);
  if (copies) build_ttg_async_commit_group(b, token_type(b->context), fetched.results);
  for (int i = 0; i < x->carried.count; i++)
    fetched.carried.at[i] = mapped(&map, x->carried.at[i].next);
  return fetched;
}

// Reading a slot in place of a load

static void read_through(Arena *arena, Value old_view, Value view) {
  FOR_USES (use, old_view) {
    Op user = use_op(use);
    if (op_kind(user) == OP_TTG_LOCAL_LOAD) {
      ttg_local_load_set_src(user, view);
      continue;
    }
    Builder b = builder_before(arena, user);
    read_through(arena, op_result(user, 0),
                 build_transposed_view(&b, view, ttg_memdesc_trans_order(user)));
    erase_op(user);
  }
}

static void read_slot(const Expansion *x, const Fetch *fetch, Value slots, Value index) {
  Value tile = op_result(fetch->load, 0);
  Builder b = builder_before(x->arena, fetch->load);
  Value slot = build_ttg_memdesc_index(&b, slot_type(fetch), slots, index);
  FOR_USES (use, tile) {
    Op user = use_op(use);
    if (only_stages_tile(user)) {
      read_through(x->arena, op_result(user, 0), slot);
      erase_op(user);
    } else if (op_kind(user) == OP_TTG_CONVERT_LAYOUT) {
      Builder there = builder_before(x->arena, user);
      replace_op(user, VALUES(build_ttg_local_load(&there, result_type(user, 0), slot, NO_VALUE)));
    }
  }
  if (is_used(tile)) replace_uses(tile, build_ttg_local_load(&b, type_of(tile), slot, NO_VALUE));
}

// The loop

// Gives the loop a new carried value, and returns the body's argument for it.
static Value carry(Expansion *x, Value initial) {
  Value argument = mlirBlockAddArgument(op_body(x->loop, 0), type_of(initial), op_loc(x->loop));
  PUSH(x->arena, x->added, (Carried){initial, argument});
  return argument;
}

static void set_next(Expansion *x, Value argument, Value next) {
  FOR_EACH (value, x->added)
    if (same(value->argument, argument)) value->next = next;
}

// Runs the first iterations' fetches, and leaves `iteration` at the one after them.
static Fetched build_prologue(const Expansion *x, Builder *b, Iteration *iteration) {
  *iteration = (Iteration){scf_for_lower_bound(x->loop), build_loop_is_entered(b, x->loop),
                           .before_loop = true};
  iteration->carried = values_new(x->arena, x->carried.count);
  for (int i = 0; i < x->carried.count; i++) iteration->carried.at[i] = x->carried.at[i].initial;
  Fetched fetched = fetched_new(x);
  for (int stage = 0; stage < x->schedule->stages - 1; stage++) {
    if (x->slots.count) iteration->slot = build_i32(b, stage);
    fetched = run_ahead(x, b, iteration);
    iteration->carried = fetched.carried;
    advance(b, x->loop, iteration);
  }
  return fetched;
}

// Runs the slice inside the loop; `first` is the iteration that it is at when the loop starts. If
// that one comes, the lead is less than the loop's range, so the bound less the lead cannot wrap.
static Fetched build_steady_state(Expansion *x, Builder *outside, Builder *inside,
                                  const Iteration *first, Value slot) {
  Value lower = scf_for_lower_bound(x->loop), counter = block_argument(op_body(x->loop, 0), 0);
  Value lead = build_arith_subi(outside, first->counter, lower);
  Value shortened = build_arith_subi(outside, scf_for_upper_bound(x->loop), lead);
  Value limit = build_arith_select(outside, type_of(lower), first->comes, shortened, lower);

  Iteration iteration = {.counter = build_arith_addi(inside, counter, lead), .slot = slot};
  iteration.comes = build_below(inside, x->loop, counter, limit);
  iteration.carried = values_new(x->arena, x->carried.count);
  for (int i = 0; i < x->carried.count; i++)
    iteration.carried.at[i] = carry(x, first->carried.at[i]);
  Fetched fetched = run_ahead(x, inside, &iteration);
  for (int i = 0; i < x->carried.count; i++)
    set_next(x, iteration.carried.at[i], fetched.carried.at[i]);
  return fetched;
}

static Value build_slots(Builder *b, const Fetch *fetch, int stages) {
  MemDesc slots = memdesc_of(slot_type(fetch));
  slots.alloc_shape = slots.shape = shape_insert(slots.shape, 0, stages);
  Builder at_load = *b;
  at_load.loc = op_loc(fetch->load);
  return build_ttg_local_alloc(&at_load, memdesc_type(&slots), NO_VALUE);
}

static Value build_next_slot(Builder *b, Value slot, int stages) {
  Value is_last = build_compare(b, slot, CMPI_EQ, build_i32(b, stages - 1));
  Value following = build_arith_addi(b, slot, build_i32(b, 1));
  return build_arith_select(b, type_of(slot), is_last, build_i32(b, 0), following);
}

static void expand_copies(Expansion *x, Builder *outside, Builder *inside) {
  Fetches fetches = x->schedule->fetches;
  int stages = x->schedule->stages;
  FOR_EACH (fetch, fetches) PUSH(x->arena, x->slots, build_slots(outside, fetch, stages));
  Iteration first;
  build_prologue(x, outside, &first);

  Value read = carry(x, build_i32(outside, 0));
  Value filled = carry(x, build_i32(outside, stages - 1));
  Type token = token_type(inside->context);
  build_ttg_async_wait(inside, token, (Values){0}, stages - 2);
  build_steady_state(x, outside, inside, &first, filled);
  set_next(x, read, build_next_slot(inside, read, stages));
  set_next(x, filled, read);
  for (int i = 0; i < fetches.count; i++) read_slot(x, &fetches.at[i], x->slots.at[i], read);

  // Even a copy that is masked off writes its zeros.
  Builder after = builder_after(x->arena, x->loop);
  build_ttg_async_wait(&after, token, (Values){0}, 0);
  FOR_EACH (slots, x->slots) build_ttg_local_dealloc(&after, *slots);
}

// If a dot follows the tile's last use, the next tile's load goes there: it can take the same
// registers, and the dot still hides its latency.
static void delay_until_consumed(Value tile, Op next_load) {
  Op last = next_load;
  FOR_USES (use, tile) {
    Op user = op_ancestor_in(use_op(use), op_block(next_load));
    if (op_is_before(last, user)) last = user;
  }
  Op later = op_next(last);
  while (exists(later) && op_kind(later) != OP_TT_DOT) later = op_next(later);
  if (exists(later) && !same(last, next_load)) move_after(next_load, last);
}

static void expand_registers(Expansion *x, Builder *outside, Builder *inside) {
  Iteration first;
  Values initial = build_prologue(x, outside, &first).results;
  Values next = build_steady_state(x, outside, inside, &first, NO_VALUE).results;
  for (int i = 0; i < next.count; i++) {
    Value tile = carry(x, initial.at[i]);
    set_next(x, tile, next.at[i]);
    replace_uses(op_result(x->schedule->fetches.at[i].load, 0), tile);
    delay_until_consumed(tile, defining_op(next.at[i]));
  }
}

Op expand_schedule(Arena *arena, const Schedule *schedule) {
  Op loop = schedule->loop;
  LoopSlice slice = slice_new(arena, loop);
  FOR_EACH (fetch, schedule->fetches) slice_add_op(&slice, fetch->load);
  Expansion x = {arena, schedule, loop, slice_ops(&slice)};
  CarriedValues carried = loop_carried_values(arena, loop);
  FOR_EACH (value, carried)
    if (slice_has_argument(&slice, value->argument)) PUSH(arena, x.carried, *value);

  Builder outside = builder_before(arena, loop);
  Builder inside = builder_at_start(arena, slice.body, op_loc(loop));
  if (schedule->route == ROUTE_SHARED) expand_copies(&x, &outside, &inside);
  else expand_registers(&x, &outside, &inside);
  return rebuild_loop(arena, loop, x.added);
}
