// What becomes of a ring:
//
//                     with cp.async                  with TMA
//   acquire           nothing                        announce the bytes to the slot's mbarrier
//   load and store    an asynchronous copy           a bulk copy that signals that mbarrier
//   commit            close a group                  nothing
//   wait              wait for all but later groups  wait for the mbarrier's phase
//   release           nothing                        nothing
//
// --insert-barriers later puts a barrier between a slot's last read and its next copy.
#include "dialects/ttg/tma_format.h"
#include "passes/compare.h"
#include "passes/schedule/expansion.h"
#include "passes/tma/tma_copies.h"
#include "utils/bits.h"

static Value mbarriers_of(const Expansion *x, const Ring *ring) {
  return (Value){map_get(&x->mbarriers, ring)};
}

void build_ring_barriers(Expansion *x, Builder *b) {
  FOR_EACH (ring, x->schedule->rings)
    if ((*ring)->tma_bytes) map_put(&x->mbarriers, *ring, build_mbarriers(b, (*ring)->depth).ptr);
}

void open_rings(const Expansion *x, Builder *b) {
  FOR_EACH (ring, x->schedule->rings)
    if ((*ring)->tma_bytes) build_init_mbarriers(b, mbarriers_of(x, *ring), 1);
}

// One wait serves for two that follow each other.
static void build_group_wait(Builder *b, int groups_left) {
  Op previous = op_previous(b->before);
  if (op_kind(previous) != OP_TTG_ASYNC_WAIT)
    build_ttg_async_wait(b, token_type(b->context), (Values){0}, groups_left);
  else ttg_async_wait_set_num(previous, MIN(groups_left, ttg_async_wait_num(previous)));
}

// Even a cp.async that is masked off writes its zeros, while every TMA copy has been waited for.
void drain_rings(const Expansion *x, Builder *b) {
  FOR_EACH (ring, x->schedule->rings) {
    if ((*ring)->has_groups) build_group_wait(b, 0);
    if ((*ring)->tma_bytes) build_inval_mbarriers(b, mbarriers_of(x, *ring));
  }
}

// Cursors

static Value build_is_last_slot(Builder *b, Value slot, int depth) {
  return build_compare(b, CMPI_EQ, slot, build_i32(b, depth - 1));
}

Value build_next_slot(Builder *b, Value slot, int depth) {
  Value wraps = build_is_last_slot(b, slot, depth);
  return build_arith_select(b, type_of(slot), wraps, build_i32(b, 0),
                            build_arith_addi(b, slot, build_i32(b, 1)));
}

Value build_next_phase(Builder *b, Value phase, Value slot, int depth) {
  Value wraps = build_arith_extui(b, type_of(phase), build_is_last_slot(b, slot, depth));
  return build_arith_xori(b, phase, wraps);
}

static void carry_once(Expansion *x, Value *argument, Value initial) {
  if (!exists(*argument)) *argument = carry_value(x->arena, x->schedule->loop, &x->added, initial);
}

void carry_cursors(Expansion *x, Builder *before_loop, const Cursor *start) {
  FOR_EACH (ring, x->schedule->rings) {
    Cursor *cursor = &x->cursors[(*ring)->depth];
    int filled = lead_of(x->schedule, (*ring)->acquire) % (*ring)->depth;
    Value zero = build_i32(before_loop, 0);
    carry_once(x, &cursor->slots[0], start ? start->slots[0] : zero);
    carry_once(x, &cursor->slots[filled],
               start ? start->slots[filled] : build_i32(before_loop, filled));
    if ((*ring)->tma_bytes) carry_once(x, &cursor->phase, start ? start->phase : zero);
  }
}

static void advance_cursor(Expansion *x, Builder *b, const Cursor *cursor, int depth) {
  for (int lead = 0; lead < depth; lead++) {
    Value slot = cursor->slots[lead], following = cursor->slots[(lead + 1) % depth];
    if (exists(slot))
      set_next_value(x->added, slot,
                     exists(following) ? following : build_next_slot(b, slot, depth));
  }
  if (exists(cursor->phase))
    set_next_value(x->added, cursor->phase,
                   build_next_phase(b, cursor->phase, cursor->slots[0], depth));
}

void advance_cursors(Expansion *x, Builder *b) {
  b->loc = op_loc(x->schedule->loop);
  for (int depth = 1; depth <= MAX_SLOTS; depth++) advance_cursor(x, b, &x->cursors[depth], depth);
}

Value slot_in_loop(const Expansion *x, const Ring *ring, int lead) {
  return x->cursors[ring->depth].slots[lead % ring->depth];
}

// Filling

Value build_slot_view(Builder *b, Value result, Value slot) {
  Value buffer = op_operand(defining_op(result), value_index(result));
  return build_ttg_memdesc_index(b, type_of(result), buffer, slot);
}

Value build_full_slot(const Expansion *x, Builder *b, Value result) {
  return build_slot_view(b, result, slot_in_loop(x, ring_of(x->schedule, defining_op(result)), 0));
}

// A load only prepares its copy. In the iteration, its result then stands for the copy's mask, or
// for its mbarrier.
static void prepare_copy(const Expansion *x, Builder *b, Op load, Iteration *iteration,
                         Value slot) {
  Value tile = op_result(load, 0), empty = ttg_local_store_dst(only_user(tile));
  map_inputs(iteration, load);
  map_value(&iteration->map, empty, build_slot_view(b, empty, slot));
  map_value(&iteration->map, tile,
            is_tma_access(load)
                ? build_mbarrier(b, mbarriers_of(x, ring_of(x->schedule, load)), slot)
                : build_mask_for(b, load, iteration));
}

Value build_async_copy(Builder *b, Op load, const Map *map, Value view, Value mask,
                       const Map *contiguities) {
  Value token = build_ttg_async_copy_global_to_local(b, token_type(b->context),
                                                     mapped(map, tt_load_ptr(load)), view, mask,
                                                     mapped(map, tt_load_other(load)));
  Op copy = defining_op(token);
  const int *contiguity = map_get(contiguities, load.ptr);
  ttg_async_copy_global_to_local_set_cache(copy, tt_load_cache(load));
  ttg_async_copy_global_to_local_set_evict(copy, tt_load_evict(load));
  ttg_async_copy_global_to_local_set_contiguity(copy, *contiguity);
  return token;
}

static void start_copy(Expansion *x, Builder *b, Op store, const Iteration *iteration) {
  Op load = load_behind(store);
  Value view = value_in(iteration, ttg_local_store_dst(store));
  Value prepared = value_in(iteration, op_result(load, 0));
  if (is_tma_access(load)) {
    build_tma_load(b, load, &iteration->map, view, prepared, iteration->comes);
    return;
  }
  Value token = build_async_copy(b, load, &iteration->map, view, prepared, x->contiguities);
  map_put(&x->tokens, store.ptr, token.ptr);
}

static void commit_copies(Expansion *x, Builder *b, const Ring *ring) {
  Values tokens = {0};
  FOR_EACH (store, ring->stores) {
    Value token = {map_get(&x->tokens, store->ptr)};
    if (exists(token)) PUSH(x->arena, tokens, token);
    map_put(&x->tokens, store->ptr, NULL);
  }
  build_ttg_async_commit_group(b, token_type(b->context), tokens);
}

void expand_fill(Expansion *x, Builder *b, Op op, Iteration *iteration, Value slot) {
  const Ring *ring = ring_of(x->schedule, op);
  b->loc = op_loc(op);
  switch (op_kind(op)) {
  case OP_TTG_RING_ACQUIRE:
    if (ring->tma_bytes)
      build_ttng_barrier_expect(b, build_mbarrier(b, mbarriers_of(x, ring), slot), iteration->comes,
                                (int)ring->tma_bytes);
    break;
  case OP_TTG_RING_COMMIT:
    if (ring->has_groups) commit_copies(x, b, ring);
    break;
  case OP_TTG_LOCAL_STORE: start_copy(x, b, op, iteration); break;
  default: prepare_copy(x, b, op, iteration, slot);
  }
}

// Waiting

// The groups that are committed after the ring's, up to a position `trips` trips later. Each ring
// commits one in every trip.
static int groups_after(const Schedule *schedule, const Ring *ring, int trips, int position) {
  int groups = 0;
  FOR_EACH (other, schedule->rings) {
    int commit = position_of(schedule, (*other)->commit);
    if ((*other)->has_groups)
      groups += trips - 1 + (commit > position_of(schedule, ring->commit)) + (commit < position);
  }
  return groups;
}

static int trips_in_flight(const Schedule *schedule, const Ring *ring) {
  return lead_of(schedule, ring->commit) - lead_of(schedule, ring->wait);
}

void expand_wait(const Expansion *x, Builder *b, const Ring *ring) {
  const Schedule *schedule = x->schedule;
  b->loc = op_loc(ring->wait);
  if (ring->has_groups)
    build_group_wait(b, groups_after(schedule, ring, trips_in_flight(schedule, ring),
                                     position_of(schedule, ring->wait)));
  if (ring->tma_bytes)
    build_mbarrier_wait(b, build_mbarrier(b, mbarriers_of(x, ring), slot_in_loop(x, ring, 0)),
                        x->cursors[ring->depth].phase);
}

void expand_opening_waits(const Expansion *x, Builder *b) {
  const Schedule *schedule = x->schedule;
  FOR_EACH (ring, schedule->rings)
    if (lead_of(schedule, (*ring)->wait) > 0)
      build_group_wait(b, groups_after(schedule, *ring, trips_in_flight(schedule, *ring),
                                       schedule->sequence.count));
}
