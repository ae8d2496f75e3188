// What becomes of a ring that a producer fills:
//
//   acquire           wait for empty[slot]; announce TMA's bytes to full[slot]
//   load and store    a bulk copy that signals full[slot], a cp.async, or the store itself
//   commit            unless TMA does all, each warp arrives at full[slot] once its part is there
//   wait              wait for full[slot]
//   release           each warp arrives at empty[slot]
//
// The producer starts a phase ahead, so it finds every slot empty in the first round.
#include "passes/schedule/handover.h"

#include "dialects/ttg/module.h"
#include "dialects/ttg/tma_format.h"
#include "passes/compare.h"
#include "passes/dot/tile_buffers.h"
#include "passes/loops.h"
#include "passes/schedule/expansion.h"
#include "passes/schedule/multiplier.h"
#include "passes/schedule/wgmma.h"
#include "passes/tma/copy_dense_tiles.h"
#include "passes/tma/tma_copies.h"

static bool is_filled_by_threads(const Ring *ring) { return ring->has_groups || ring->has_stores; }

static bool is_read_by_threads(Value view) {
  FOR_USES (use, view) {
    Op user = use_op(use);
    if (is_tile_view(user) ? is_read_by_threads(op_result(user, 0))
                           : !is_read_by_wgmma(user, module_target(user)))
      return true;
  }
  return false;
}

static bool may_be_dense_copy(Op store) {
  return stands_for_copy(store) && exists(op_attr(load_behind(store), MAY_BE_DENSE));
}

// TMA overwrites what threads have read only after their fence.
static bool needs_fence(const Ring *ring) {
  for (int i = 0; i < result_count(ring->wait); i++)
    if ((ring->tma_bytes || may_be_dense_copy(ring->stores.at[i])) &&
        is_read_by_threads(op_result(ring->wait, i)))
      return true;
  return false;
}

Handovers build_handovers(Builder *b, const Schedule *schedule) {
  int producers = (int)attr_int_or(op_attr(schedule->loop, PRODUCER_WARPS_ATTRIBUTE), 1);
  Handovers handovers = {0};
  FOR_EACH (each, schedule->rings) {
    const Ring *ring = *each;
    Handover handover = {*ring, build_mbarriers(b, ring->depth)};
    handover.needs_fence = needs_fence(ring);
    handover.is_for_multiplier = is_read_by_multiplier(ring);
    handover.empty = build_mbarriers(b, ring->depth);
    build_init_mbarriers(b, handover.full,
                         (ring->tma_bytes > 0) + (is_filled_by_threads(ring) ? producers : 0));
    build_init_mbarriers(b, handover.empty,
                         handover.is_for_multiplier ? 1 : module_num_warps(schedule->loop));
    PUSH(b->arena, handovers, handover);
  }
  return handovers;
}

// One side's place in the rings

typedef struct Place {
  Value slot, phase;
} Place;

typedef struct Side {
  Arena *arena;
  Op loop, outer; // The second is null unless the first is flattened.
  CarriedValues added, added_outside;
  Place places[MAX_SLOTS + 1]; // By depth.
} Side;

static Value carry_from(Side *side, int first) {
  Builder b = builder_before(side->arena, exists(side->outer) ? side->outer : side->loop);
  Value start = build_i32(&b, first);
  if (exists(side->outer))
    start = carry_value(side->arena, side->outer, &side->added_outside, start);
  return carry_value(side->arena, side->loop, &side->added, start);
}

static Side start_side(Arena *arena, Op loop, Handovers handovers, int first_phase) {
  Side side = {arena, loop, exists(op_attr(loop, FLATTENED_ATTRIBUTE)) ? op_parent(loop) : NO_OP};
  op_set_attr(loop, FLATTENED_ATTRIBUTE, NO_ATTR);
  Builder b = builder_before(arena, last_op(op_body(loop, 0)));
  FOR_EACH (handover, handovers) {
    int depth = handover->ring.depth;
    Place *place = &side.places[depth];
    if (exists(place->slot)) continue;
    place->slot = carry_from(&side, 0);
    place->phase = carry_from(&side, first_phase);
    set_next_value(side.added, place->slot, build_next_slot(&b, place->slot, depth));
    set_next_value(side.added, place->phase,
                   build_next_phase(&b, place->phase, place->slot, depth));
  }
  return side;
}

// What a carried value of the loop is after it.
static Value final_value(const Side *side, Value argument) {
  return op_result(side->loop, value_index(argument) - 1);
}

static void finish_side(Side *side) {
  side->loop = extend_loop(side->arena, side->loop, side->added);
  if (!exists(side->outer)) return;
  for (int i = 0; i < side->added.count; i++)
    side->added_outside.at[i].next = final_value(side, side->added.at[i].argument);
  extend_loop(side->arena, side->outer, side->added_outside);
}

// The ops that were just built before it, which have no timing yet, run when it would have.
static void give_way(Op op) {
  for (Op built = op_previous(op); exists(built) && !has_timing(built); built = op_previous(built))
    set_timing(built, timing_of(op));
  erase_op(op);
}

static void replace_by_views(Builder *b, Op op, Value slot) {
  for (int i = 0; i < result_count(op); i++)
    replace_uses(op_result(op, i), build_slot_view(b, op_result(op, i), slot));
  give_way(op);
}

Op build_warps_arrive(Builder *b, Value mbarrier, Value condition) {
  Op arrive = build_ttng_arrive_barrier(b, mbarrier, condition, 1);
  op_set_attr(arrive, BY_WARPS_ATTRIBUTE, attr_unit(b->context));
  return arrive;
}

static Value build_true(Builder *b) { return build_int(b, int_type(b->context, 1), true); }

// The producer

static void acquire_slot(Arena *arena, const Handover *handover, Place place) {
  Builder b = builder_before(arena, handover->ring.acquire);
  build_mbarrier_wait(&b, build_mbarrier(&b, handover->empty, place.slot), place.phase);
  if (handover->ring.tma_bytes)
    build_ttng_barrier_expect(&b, build_mbarrier(&b, handover->full, place.slot), build_true(&b),
                              (int)handover->ring.tma_bytes);
  replace_by_views(&b, handover->ring.acquire, place.slot);
}

// Returns whether it is a cp.async whose arrival is left to the commit.
static bool start_copy(Arena *arena, const Handover *handover, Place place, Op store,
                       const Map *contiguities) {
  Op load = load_behind(store);
  Builder b = builder_before(arena, store);
  Value view = ttg_local_store_dst(store), full = build_mbarrier(&b, handover->full, place.slot);
  Map unchanged = {.arena = arena};
  bool is_owed = !is_tma_access(load) && !may_be_dense_copy(store);
  if (is_tma_access(load)) {
    build_tma_load(&b, load, &unchanged, view, full, build_true(&b));
  } else {
    Value token = build_async_copy(&b, load, &unchanged, view, tt_load_mask(load), contiguities);
    op_set_attr(defining_op(token), MAY_BE_DENSE, op_attr(load, MAY_BE_DENSE));
    if (!is_owed) build_ttng_async_copy_mbarrier_arrive(&b, full);
  }
  give_way(store);
  erase_op(load);
  return is_owed;
}

static void commit_slot(Arena *arena, const Handover *handover, Place place, bool owes_copies) {
  const Ring *ring = &handover->ring;
  Builder b = builder_before(arena, ring->commit);
  Value full = build_mbarrier(&b, handover->full, place.slot);
  if (owes_copies) build_ttng_async_copy_mbarrier_arrive(&b, full);
  if (ring->has_stores) build_ttng_fence_async_shared(&b, false);
  if (is_filled_by_threads(ring)) build_warps_arrive(&b, full, NO_VALUE);
  give_way(ring->commit);
}

void fill_rings(Arena *arena, Op loop, Handovers handovers, const Map *contiguities) {
  Side side = start_side(arena, loop, handovers, 1);
  FOR_EACH (handover, handovers) {
    Place place = side.places[handover->ring.depth];
    acquire_slot(arena, handover, place);
    bool owes_copies = false;
    FOR_EACH (store, handover->ring.stores)
      if (stands_for_copy(*store))
        owes_copies |= start_copy(arena, handover, place, *store, contiguities);
    commit_slot(arena, handover, place, owes_copies);
  }
  finish_side(&side);
}

// The consumers

static void build_release(Builder *b, const Handover *handover, Value slot, Value condition) {
  if (handover->needs_fence) build_ttng_fence_async_shared(b, false);
  build_warps_arrive(b, build_mbarrier(b, handover->empty, slot), condition);
}

static void build_late_release(Builder *b, const Handover *handover, Value slot, Value condition) {
  Value is_first = build_compare(b, CMPI_EQ, slot, build_i32(b, 0));
  Value previous =
      build_arith_select(b, type_of(slot), is_first, build_i32(b, handover->ring.depth - 1),
                         build_arith_subi(b, slot, build_i32(b, 1)));
  build_release(b, handover, previous, condition);
}

static void release_slot(const Schedule *schedule, const Handover *handover, Value slot) {
  Op release = handover->ring.release;
  Builder b = builder_before(schedule->arena, release);
  if (lead_of(schedule, release) == 0) {
    build_release(&b, handover, slot, NO_VALUE);
  } else {
    Value is_later = build_is_later_trip(&b, block_parent(schedule->body));
    build_late_release(&b, handover, slot, is_later);
  }
  Timing timing = timing_of(release);
  timing.stage = schedule->last_stage;
  set_timing(release, timing);
  give_way(release);
}

static void drop_fills(const Ring *ring) {
  FOR_EACH (store, ring->stores) erase_op(*store);
  erase_op(ring->acquire);
  erase_op(ring->commit);
}

// A release in the stage after the last leaves one slot taken when the loop ends.
static void release_last_slots(const Side *side, Handovers owing) {
  Op loop = side->loop;
  Builder b = builder_after(side->arena, loop);
  FOR_EACH (handover, owing) {
    Value has_run = build_loop_is_entered(&b, loop);
    build_late_release(&b, handover, final_value(side, side->places[handover->ring.depth].slot),
                       has_run);
  }
}

void empty_rings(const Schedule *schedule, Handovers all) {
  Arena *arena = schedule->arena;
  Handovers handovers = {0};
  FOR_EACH (handover, all)
    if (handover->is_for_multiplier) drop_fills(&handover->ring);
    else PUSH(arena, handovers, *handover);
  Side side = start_side(arena, schedule->loop, handovers, 0);
  Handovers owing = {0};
  FOR_EACH (handover, handovers) {
    const Ring *ring = &handover->ring;
    Place place = side.places[ring->depth];
    if (exists(side.outer) && lead_of(schedule, ring->release) < 0) PUSH(arena, owing, *handover);
    release_slot(schedule, handover, place.slot);
    Builder b = builder_before(arena, ring->wait);
    build_mbarrier_wait(&b, build_mbarrier(&b, handover->full, place.slot), place.phase);
    replace_by_views(&b, ring->wait, place.slot);
    drop_fills(ring);
  }
  finish_side(&side);
  release_last_slots(&side, owing);
  rebuild_loop(arena, side.loop, (CarriedValues){0});
}
