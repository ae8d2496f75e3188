#include "analysis/global_memory.h"

#include "analysis/flow.h"
#include "analysis/forwarding.h"
#include "analysis/overlap.h"
#include "analysis/scratch.h"
#include "dialects/ops.h"
#include "ir/bridge/core.h"
#include "utils/bits.h"

static bool is_barrier(Op op) { return op_effect(op, MEETS, IN_GLOBAL_MEMORY).action; }

bool orders_loads(Op op) {
  return is_barrier(op) || op_does(op, ACQUIRES) || op_does(op, POLLS) || op_does(op, CHECKS) ||
         op_does(op, IS_OPAQUE);
}

static bool may_release(Op op) { return op_does(op, RELEASES) || op_does(op, IS_OPAQUE); }

bool releases_within(Arena *arena, Op op) {
  return may_release(op) || any_op_under(arena, op, may_release);
}

bool may_write_global_memory(Op op) {
  Action access = op_access(op, IN_GLOBAL_MEMORY).action;
  return access == WRITES || access == UPDATES || orders_loads(op);
}

bool may_write_global_memory_within(Op op) {
  Arena arena = {0};
  Ops ops = ops_under(&arena, op);
  bool writes = may_write_global_memory(op);
  FOR_EACH (inner, ops) writes |= may_write_global_memory(*inner);
  arena_free(&arena);
  return writes;
}

// Whatever the layouts, since only these are the author's to choose.
static bool has_same_tile(const Footprint *write, const Footprint *read) {
  if (!write->has_address || !read->has_address) return false;
  Type written = operand_type(write->op, 1), loaded = result_type(read->op, 0);
  Shape written_shape = shape_of(written), loaded_shape = shape_of(loaded);
  return shape_equal(&written_shape, &loaded_shape) &&
         element_bits(written) == element_bits(loaded);
}

// What an op makes of an operand, within each warp. Empty if it does anything else with it.
static Values made_from(Arena *arena, Map *forwarded, Op op, int operand) {
  if (!set_has(forwarded, op.ptr)) map_put(forwarded, op.ptr, (void *)forwarded_to(arena, op));
  Destinations to = ((const Destinations *)map_get(forwarded, op.ptr))[operand];
  if (to.count) return (Values){arena_copy(arena, to.at, to.count, sizeof(Value)), to.count};
  bool stays = !is_structured_control(op) && !scratch_bytes(op) && !is_memdesc(result_type(op, 0));
  return stays ? op_results(arena, op) : (Values){0};
}

// Adds the op if it writes through pointers, and the writes that it decides on.
static void add_writes(GlobalMemory *memory, Map *writes, Op op) {
  Ops ops = is_structured_control(op) ? ops_under(memory->arena, op) : (Ops){&op, 1};
  FOR_EACH (each, ops)
    if (!region_count(*each) && may_write_global_memory(*each)) set_add(writes, each->ptr);
}

// The writes that a load's elements reach, as a set. Only the first copy is stored, so it is empty
// unless the others go somewhere else too. Null if they go too far to follow.
static const Map *stores_over_copies(GlobalMemory *memory, const Footprint *read) {
  // TUNING: bounds compile time, not measured.
  enum { MAX_VALUES_FOLLOWED = 512 };
  if (set_has(&memory->stores_over_copies, read))
    return *(Map **)map_get(&memory->stores_over_copies, read);
  Map *stores = NEW(memory->arena, Map, 1);
  stores->arena = memory->arena;
  Arena scratch = {0};
  Map seen = {.arena = &scratch}, forwarded = {.arena = &scratch};
  Values waiting = {0};
  PUSH(&scratch, waiting, op_result(read->op, 0));
  bool copies_matter = false;
  while (waiting.count && seen.count <= MAX_VALUES_FOLLOWED) {
    Value value = POP(waiting);
    FOR_USES (use, value) {
      Op user = use_op(use);
      Values made = made_from(&scratch, &forwarded, user, use_index(use));
      FOR_EACH (next, made)
        if (set_add(&seen, next->ptr)) PUSH(&scratch, waiting, *next);
      if (made.count && (op_has_no_effects(user) || is_structured_control(user))) continue;
      add_writes(memory, stores, user);
      copies_matter |= op_kind(user) != OP_TT_STORE ||
                       copy_bits(read) & ~copy_bits(footprints_of(memory, user).at);
    }
  }
  arena_free(&scratch);
  if (waiting.count) stores = NULL;
  else if (!copies_matter) *stores = (Map){0};
  map_put(&memory->stores_over_copies, read, arena_copy(memory->arena, &stores, 1, sizeof(Map *)));
  return stores;
}

// The tile that an op accesses through its first operand; null for a call, say.
static Type tile_of(const Footprint *f) {
  Type first = operand_type(f->op, 0);
  if (op_access(f->op, IN_GLOBAL_MEMORY).action != f->effect.action) return NO_TYPE;
  if (is_tensordesc(first)) return tensordesc_block(first);
  return type_holds_pointers(first) ? with_element(first, pointee_type(first)) : NO_TYPE;
}

static bool have_tiles_of_one_size(const Footprint *a, const Footprint *b) {
  Type first = tile_of(a), second = tile_of(b);
  return exists(first) && exists(second) && element_count(first) == element_count(second) &&
         element_bits(first) == element_bits(second);
}

// Values are followed only within a warp. Another op's barrier is of no help between blocks, and a
// repeated load's result may get to the write through its twin.
bool may_replace_copies(GlobalMemory *memory, const Footprint *read, const Footprint *write) {
  if (!loads_copies(read) || !footprint_writes(write) || roots_may_meet(read->roots, write->roots))
    return false;
  if (read->hides_copies) return true;
  if (op_kind(write->op) != OP_TT_CALL && !have_tiles_of_one_size(read, write)) return false;
  if (has_copies_in_blocks(read) || is_repeated_load(read->op)) return true;
  const Map *reached = stores_over_copies(memory, read);
  return !reached || set_has(reached, write->op.ptr);
}

bool comes_first(Op op, Op other) {
  while (!exists(op_ancestor_in(other, op_block(op)))) op = op_parent(op);
  return !op_is_before(op_ancestor_in(other, op_block(op)), op);
}

static bool may_be_seen(GlobalMemory *memory, Op loop, const Footprint *write,
                        const Footprint *read, Aliasing aliasing) {
  if (!roots_may_meet(write->roots, read->roots))
    return aliasing == ANY_TILES_MAY_ALIAS || has_same_tile(write, read);
  if (!never_overlaps(overlap_of(memory, &(AccessPair){write, read, loop, read->op}))) return true;
  return comes_first(write->op, read->op) &&
         !never_overlaps(overlap_of(memory, &(AccessPair){write, read, NO_OP, read->op}));
}

static Footprints writes_under(GlobalMemory *memory, Op loop) {
  Footprints *writes = map_get(&memory->writes_of_loop, loop.ptr);
  if (writes) return *writes;
  map_put(&memory->writes_of_loop, loop.ptr, writes = NEW(memory->arena, Footprints, 1));
  Ops ops = ops_under(memory->arena, loop);
  FOR_EACH (op, ops) {
    Footprints accesses = region_count(*op) ? (Footprints){0} : footprints_of(memory, *op);
    FOR_EACH (access, accesses)
      if (footprint_writes(access)) PUSH(memory->arena, *writes, *access);
  }
  return *writes;
}

Footprints writes_missed_by(GlobalMemory *memory, Op loop, Op load, Aliasing aliasing, int most) {
  // TUNING: bounds compile time. In a loop with more, a load is taken to miss them all.
  enum { MAX_COMPARED_WRITES = 256 };
  Footprints writes = writes_under(memory, loop), missed = {0};
  if (writes.count > MAX_COMPARED_WRITES) return (Footprints){writes.at, MIN(writes.count, most)};
  FOR_EACH (write, writes)
    if (missed.count < most &&
        may_be_seen(memory, loop, write, footprints_of(memory, load).at, aliasing))
      PUSH(memory->arena, missed, *write);
  return missed;
}

static bool writes_for(GlobalMemory *memory, Op op, Op load, bool through_others) {
  Footprints accesses = region_count(op) ? writes_under(memory, op) : footprints_of(memory, op);
  const Footprint *read = footprints_of(memory, load).at;
  FOR_EACH (write, accesses)
    if (footprint_writes(write) && (roots_may_meet(write->roots, read->roots) ||
                                    (through_others && have_tiles_of_one_size(write, read))))
      return true;
  return false;
}

bool writes_through_base_of(GlobalMemory *memory, Op op, Op load) {
  return writes_for(memory, op, load, false);
}

bool may_change_loaded(GlobalMemory *memory, Op op, Op load) {
  return writes_for(memory, op, load, true);
}
