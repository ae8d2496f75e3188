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
// and one barrier after the wait both publishes the one slot and frees the other. TMA copies
// signal the mbarrier of their slot instead, and the barrier only frees.
#include "passes/schedule/pipeline_expand.h"

#include "dialects/ops.h"
#include "ir/rewrite.h"
#include "passes/dot/tile_buffers.h"
#include "passes/schedule/pipeline_flatten.h"
#include "passes/tma/tma_copies.h"
#include "utils/bits.h"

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
void advance_iteration(Builder *b, Op loop, Iteration *iteration) {
  Value step = mapped(iteration->map, scf_for_step(loop));
  Value bound = mapped(iteration->map, scf_for_upper_bound(loop));
  Value distance = build_arith_subi(b, bound, iteration->counter);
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

static Value build_copy(Builder *b, const Fetch *fetch, Value slot, const Iteration *iteration) {
  Op load = fetch->load;
  const Map *map = iteration->map;
  Value mask = build_mask(b, load, map, iteration->comes);
  Value token = build_ttg_async_copy_global_to_local(b, token_type(b->context),
                                                     mapped(map, tt_load_ptr(load)), slot, mask,
                                                     mapped_other(map, load));
  Op copy = defining_op(token);
  ttg_async_copy_global_to_local_set_cache(copy, tt_load_cache(load));
  ttg_async_copy_global_to_local_set_evict(copy, tt_load_evict(load));
  ttg_async_copy_global_to_local_set_contiguity(copy, fetch->contiguity);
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

static Op build_early(const Expansion *x, Builder *b, Op op, const Iteration *iteration) {
  if (op_kind(op) == OP_TT_LOAD)
    return defining_op(build_early_load(b, op, iteration->map, iteration->comes));
  Op copy = clone_op(b, op, iteration->map);
  guard_divisions(x, copy, iteration);
  return copy;
}

// Returns a tile, a token, or nothing.
static Value build_fetch(const Expansion *x, Builder *b, int index, const Iteration *iteration) {
  const Fetch *fetch = &x->schedule->fetches.at[index];
  if (x->schedule->route == ROUTE_REGISTERS)
    return op_result(build_early(x, b, fetch->load, iteration), 0);
  if (!exists(iteration->slot)) return NO_VALUE;
  Value slot = build_ttg_memdesc_index(b, slot_type(fetch), x->slots.at[index], iteration->slot);
  if (fetch->width) return build_copy(b, fetch, slot, iteration);
  build_tma_load(b, fetch->load, iteration->map, slot,
                 build_mbarrier(b, x->mbarriers, iteration->slot), iteration->comes);
  return NO_VALUE;
}

Fetched run_ahead(const Expansion *x, Builder *b, const Iteration *iteration) {
  Map *map = iteration->map;
  map_value(map, block_argument(op_body(x->loop, 0), 0), iteration->counter);
  for (int i = 0; i < x->carried.count; i++)
    map_value(map, x->carried.at[i].argument, iteration->carried.at[i]);
  if (exists(iteration->slot) && exists(x->mbarriers))
    build_ttng_barrier_expect(b, build_mbarrier(b, x->mbarriers, iteration->slot), iteration->comes,
                              (int)tma_bytes(x->schedule));

  Fetches fetches = x->schedule->fetches;
  Fetched fetched = {0};
  int next = 0;
  FOR_EACH (op, x->ahead) {
    b->loc = op_loc(*op);
    if (next < fetches.count && same(*op, fetches.at[next].load)) {
      Value result = build_fetch(x, b, next++, iteration);
      if (exists(result)) PUSH(x->arena, fetched.results, result);
    } else {
      build_early(x, b, *op, iteration);
    }
  }
  b->loc = op_loc(x->loop);
  if (exists(iteration->slot) && x->has_groups)
    build_ttg_async_commit_group(b, token_type(b->context), fetched.results);
  FOR_EACH (value, x->carried) PUSH(x->arena, fetched.carried, mapped(map, value->next));
  return fetched;
}

// The loop

Value carry_value(Expansion *x, Value initial) {
  Value argument = mlirBlockAddArgument(op_body(x->loop, 0), type_of(initial), op_loc(x->loop));
  PUSH(x->arena, x->added, (Carried){initial, argument});
  return argument;
}

void set_next_value(Expansion *x, Value argument, Value next) {
  FOR_EACH (value, x->added)
    if (same(value->argument, argument)) value->next = next;
}

Values carry_values(Expansion *x, Values initial) {
  Values arguments = values_new(x->arena, initial.count);
  for (int i = 0; i < initial.count; i++) arguments.at[i] = carry_value(x, initial.at[i]);
  return arguments;
}

void set_next_values(Expansion *x, Values arguments, Values next) {
  for (int i = 0; i < MIN(arguments.count, next.count); i++)
    set_next_value(x, arguments.at[i], next.at[i]);
}

Iteration first_iteration(const Expansion *x, Builder *b, const Iteration *outer) {
  Iteration first = {.before_loop = true, .map = outer ? outer->map : map_new(x->arena)};
  first.counter = mapped(first.map, scf_for_lower_bound(x->loop));
  first.comes =
      build_below(b, x->loop, first.counter, mapped(first.map, scf_for_upper_bound(x->loop)));
  if (outer) first.comes = build_arith_andi(b, outer->comes, first.comes);
  FOR_EACH (value, x->carried) PUSH(x->arena, first.carried, mapped(first.map, value->initial));
  return first;
}

Fetched build_prologue(const Expansion *x, Builder *b, Iteration *iteration, bool copies) {
  if (copies && exists(x->mbarriers)) build_init_mbarriers(b, x->mbarriers);
  Fetched fetched = {0};
  for (int stage = 0; stage < x->schedule->stages - 1; stage++) {
    if (copies) iteration->slot = build_i32(b, stage);
    fetched = run_ahead(x, b, iteration);
    if (x->relay && !copies) offer_opening_slot(x, b, iteration->comes);
    iteration->carried = fetched.carried;
    advance_iteration(b, x->loop, iteration);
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

  Iteration iteration = {
      .counter = build_arith_addi(inside, counter, lead), .slot = slot, .map = map_new(x->arena)};
  iteration.comes = build_below(inside, x->loop, counter, limit);
  iteration.carried = carry_values(x, first->carried);
  Fetched fetched = run_ahead(x, inside, &iteration);
  if (x->relay) offer_slot_in_loop(x, inside, iteration.comes, slot);
  set_next_values(x, iteration.carried, fetched.carried);
  return fetched;
}

static Value build_slots(Builder *b, const Fetch *fetch, int stages) {
  MemDesc slots = memdesc_of(slot_type(fetch));
  slots.alloc_shape = slots.shape = shape_insert(slots.shape, 0, stages);
  Builder at_load = *b;
  at_load.loc = op_loc(fetch->load);
  return build_ttg_local_alloc(&at_load, memdesc_type(&slots), NO_VALUE);
}

// Even a cp.async that is masked off writes its zeros, while every TMA copy has been waited for.
void build_drain(const Expansion *x, Builder *b) {
  if (x->has_groups) build_ttg_async_wait(b, token_type(b->context), (Values){0}, 0);
  if (exists(x->mbarriers)) build_inval_mbarriers(b, x->mbarriers);
}

Expansion expansion_of(Arena *arena, const Schedule *schedule, const LoopSlice *slice) {
  Expansion x = {arena, schedule, schedule->loop, slice_ops(slice)};
  CarriedValues carried = loop_carried_values(arena, x.loop);
  FOR_EACH (value, carried)
    if (slice_has_argument(slice, value->argument)) PUSH(arena, x.carried, *value);
  return x;
}

Value build_next_slot(const Expansion *x, Builder *b, Value slot) {
  Value wraps = build_compare(b, slot, CMPI_EQ, build_i32(b, x->schedule->stages - 1));
  return build_arith_select(b, type_of(slot), wraps, build_i32(b, 0),
                            build_arith_addi(b, slot, build_i32(b, 1)));
}

static void build_iteration(Expansion *x, Builder *outside, Builder *inside,
                            const Iteration *first) {
  int stages = x->schedule->stages;
  Value zero = build_i32(outside, 0), last = build_i32(outside, stages - 1);
  Ring start = x->relay ? ring_at_start(x) : (Ring){zero, last, zero};
  Value read = x->read = carry_value(x, start.read), filled = carry_value(x, start.filled);
  if (x->has_groups)
    build_ttg_async_wait(inside, token_type(inside->context), (Values){0}, stages - 2);
  if (exists(x->mbarriers)) {
    x->phase = carry_value(x, start.phase);
    build_mbarrier_wait(inside, build_mbarrier(inside, x->mbarriers, read), x->phase);
  }
  build_steady_state(x, outside, inside, first, filled);

  set_next_value(x, read, build_next_slot(x, inside, read));
  set_next_value(x, filled, read);
  if (exists(x->phase)) {
    Value wraps =
        build_arith_extui(inside, type_of(read), build_compare(inside, read, CMPI_EQ, last));
    set_next_value(x, x->phase, build_arith_xori(inside, x->phase, wraps));
  }
  for (int i = 0; i < x->slots.count; i++) {
    const Fetch *fetch = &x->schedule->fetches.at[i];
    Builder b = builder_before(x->arena, fetch->load);
    read_tile_from(&b, op_result(fetch->load, 0),
                   build_ttg_memdesc_index(&b, slot_type(fetch), x->slots.at[i], read));
  }
}

static void expand_copies(Expansion *x, Builder *outside, Builder *inside) {
  const Schedule *schedule = x->schedule;
  bool is_flattened = exists(schedule->outer);
  Op extent = is_flattened ? schedule->outer : x->loop;
  Builder before = builder_before(x->arena, extent), after = builder_after(x->arena, extent);
  FOR_EACH (fetch, schedule->fetches) {
    PUSH(x->arena, x->slots, build_slots(&before, fetch, schedule->stages));
    x->has_groups |= fetch->width > 0;
  }
  if (tma_bytes(schedule)) x->mbarriers = build_mbarriers(&before, schedule->stages);

  if (is_flattened) open_runs_early(x, &before, outside);
  Iteration first = first_iteration(x, outside, NULL);
  build_prologue(x, outside, &first, !is_flattened);
  build_iteration(x, outside, inside, &first);
  build_drain(x, &after);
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
  Iteration first = first_iteration(x, outside, NULL);
  Values initial = build_prologue(x, outside, &first, false).results;
  Values next = build_steady_state(x, outside, inside, &first, NO_VALUE).results;
  Values tiles = carry_values(x, initial);
  set_next_values(x, tiles, next);
  for (int i = 0; i < MIN(tiles.count, next.count); i++) {
    Value tile = tiles.at[i];
    replace_uses(op_result(x->schedule->fetches.at[i].load, 0), tile);
    delay_until_consumed(tile, defining_op(next.at[i]));
  }
}

Op expand_schedule(Arena *arena, const Schedule *schedule) {
  Op loop = schedule->loop;
  LoopSlice slice = slice_new(arena, loop);
  FOR_EACH (fetch, schedule->fetches) slice_add_op(&slice, fetch->load);
  Expansion x = expansion_of(arena, schedule, &slice);
  Builder outside = builder_before(arena, loop);
  Builder inside = builder_at_start(arena, slice.body, op_loc(loop));
  if (schedule->route == ROUTE_SHARED) expand_copies(&x, &outside, &inside);
  else expand_registers(&x, &outside, &inside);
  loop = rebuild_loop(arena, loop, x.added);
  if (x.relay) finish_relay(&x, loop);
  return loop;
}
