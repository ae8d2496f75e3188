// Reads a schedule, and refuses one that is not well formed.
#include "passes/schedule/schedule.h"

#include "analysis/lifetimes.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/tma_format.h"
#include "ir/rewrite.h"
#include "passes/dot/tile_buffers.h"
#include "passes/schedule/running_ahead.h"
#include "utils/bits.h"

#include <stdlib.h>

typedef struct Entry {
  Op op;
  Timing timing;
  int line, position; // In the text and in the sequence.
} Entry;

static Entry *entry_of(const Schedule *schedule, Op op) {
  return map_get(&schedule->entries, op.ptr);
}

Timing timing_in(const Schedule *schedule, Op op) { return entry_of(schedule, op)->timing; }
int position_of(const Schedule *schedule, Op op) { return entry_of(schedule, op)->position; }
Ring *ring_of(const Schedule *schedule, Op op) { return map_get(&schedule->ring_of_op, op.ptr); }

int lead_of(const Schedule *schedule, Op op) {
  return schedule->last_stage - timing_in(schedule, op).stage;
}

bool runs_before(const Schedule *schedule, Op first, Op second, int distance) {
  int trips = lead_of(schedule, first) - lead_of(schedule, second) + distance;
  return trips > 0 || (trips == 0 && position_of(schedule, first) < position_of(schedule, second));
}

bool is_ring_op(Op op) {
  OpKind kind = op_kind(op);
  return kind == OP_TTG_RING_ACQUIRE || kind == OP_TTG_RING_COMMIT || kind == OP_TTG_RING_WAIT ||
         kind == OP_TTG_RING_RELEASE;
}

bool is_scheduled(Op op) {
  if (op_kind(op) != OP_SCF_FOR) return false;
  FOR_OPS (inner, op_body(op, 0))
    if (is_ring_op(inner) || (has_timing(inner) && !op_is_terminator(inner))) return true;
  return has_producer(op);
}

LoopSlice ring_fills(const Schedule *schedule) {
  LoopSlice fills = slice_new(schedule->arena, schedule->loop);
  FOR_EACH (ring, schedule->rings)
    FOR_EACH (store, (*ring)->stores) slice_add_op(&fills, *store);
  return fills;
}

Production schedule_production(const Schedule *schedule) {
  LoopSlice fills = ring_fills(schedule);
  FOR_EACH (ring, schedule->rings) slice_add_op(&fills, (*ring)->commit);
  return production_of(schedule->arena, fills,
                       exists(op_attr(schedule->loop, FLATTENED_ATTRIBUTE)));
}

bool stands_for_copy(Op store) {
  Op load = load_behind(store);
  return (is_plain_load(load) || is_tma_load(load)) && same(only_user(op_result(load, 0)), store);
}

// Timings

static bool check_number(Op op, const char *name, int most) {
  Attr given = op_attr(op, name);
  int64_t number = attr_int_or(given, -1);
  return !exists(given) || (number >= 0 && number <= most) ||
         op_error(op, "needs %s to be an integer from 0 to %d", name, most);
}

static bool check_timing(Op op) {
  return check_number(op, STAGE_ATTRIBUTE, MAX_STAGE) &&
         check_number(op, ORDER_ATTRIBUTE, INT32_MAX) && check_number(op, PARTITION_ATTRIBUTE, 1);
}

// A value that is carried on is needed at the stage of the next iteration's users.
static void meet_users(const Schedule *schedule, Value value, bool is_carried, Timing *earliest) {
  FOR_USES (use, value) {
    Op user = op_ancestor_in(use_op(use), schedule->body);
    if (op_is_terminator(user)) {
      Value argument = block_argument(schedule->body, use_index(use) + 1);
      if (!is_carried) meet_users(schedule, argument, true, earliest);
    } else if (is_carried) {
      if (has_timing(user)) earliest->stage = MIN(earliest->stage, timing_of(user).stage);
    } else {
      Timing timing = timing_in(schedule, user);
      earliest->stage = MIN(earliest->stage, timing.stage);
      if (timing.order >= earliest->order) continue;
      earliest->order = timing.order;
      earliest->partition = timing.partition;
    }
  }
}

static Timing timing_of_users(const Schedule *schedule, Op op) {
  Timing earliest = {schedule->last_stage, INT32_MAX};
  for (int i = 0; i < result_count(op); i++)
    meet_users(schedule, op_result(op, i), false, &earliest);
  return earliest;
}

static int earlier_first(const void *left, const void *right) {
  const Entry *a = *(Entry *const *)left, *b = *(Entry *const *)right;
  return a->timing.order != b->timing.order ? a->timing.order - b->timing.order : a->line - b->line;
}

static bool read_timings(Schedule *schedule) {
  FOR_EACH (op, schedule->text) {
    if (!check_timing(*op)) return false;
    if (op_kind(*op) != OP_TTG_RING_RELEASE && op_kind(*op) != OP_TTNG_WARP_GROUP_DOT_WAIT)
      schedule->last_stage = MAX(schedule->last_stage, timing_of(*op).stage);
  }
  int count = schedule->text.count;
  Entry **entries = NEW(schedule->arena, Entry *, count);
  for (int line = count - 1; line >= 0; line--) {
    Op op = schedule->text.at[line];
    entries[line] = NEW(schedule->arena, Entry, 1);
    *entries[line] =
        (Entry){op, has_timing(op) ? timing_of(op) : timing_of_users(schedule, op), line};
    map_put(&schedule->entries, op.ptr, entries[line]);
  }
  qsort((void *)entries, (size_t)count, sizeof(Entry *), earlier_first);
  for (int i = 0; i < count; i++) {
    entries[i]->position = i;
    PUSH(schedule->arena, schedule->sequence, entries[i]->op);
  }
  return true;
}

// Rings

static bool names_same_buffers(Op a, Op b) {
  bool equal = operand_count(a) == operand_count(b);
  for (int i = 0; equal && i < operand_count(a); i++)
    equal = same(op_operand(a, i), op_operand(b, i));
  return equal;
}

static bool find_ring_op(Schedule *schedule, Ring *ring, Op after, OpKind kind, Op *found) {
  Op op = op_next(after);
  while (exists(op) && !(op_kind(op) == kind && names_same_buffers(op, after))) op = op_next(op);
  if (!exists(op))
    return op_error(after, "needs a %s of the same buffers after it", op_kind_name(kind));
  map_put(&schedule->ring_of_op, op.ptr, ring);
  *found = op;
  return true;
}

// The loop that a flattened ring lives through is the one around its own.
static bool check_ring_buffer(const Schedule *schedule, const Ring *ring, int index) {
  bool is_flattened = exists(op_attr(schedule->loop, FLATTENED_ATTRIBUTE));
  Op extent = is_flattened ? op_parent(schedule->loop) : schedule->loop;
  Value buffer = op_operand(ring->acquire, index);
  if (!exists(defined_by(buffer, OP_TTG_LOCAL_ALLOC)) || value_is_defined_inside(buffer, extent))
    return op_error(ring->acquire, "needs buffers that a ttg.local_alloc makes before the %s",
                    is_flattened ? "outer loop" : "loop");
  FOR_USES (use, buffer) {
    Op user = use_op(use);
    bool frees = op_kind(user) == OP_TTG_LOCAL_DEALLOC && !op_is_inside(user, extent);
    if (!frees && (ring_of(schedule, user) != ring || use_index(use) != index))
      return op_error(user, "uses a ring's buffer, which is only for one acquire, commit, wait and "
                            "release in one loop's body");
  }
  return true;
}

static bool read_fill(Schedule *schedule, Ring *ring, Value slot) {
  Op store = only_user(slot);
  Op load = op_kind(store) == OP_TTG_LOCAL_STORE ? load_behind(store) : NO_OP;
  if (!exists(load) || !entry_of(schedule, load) || !entry_of(schedule, store) ||
      !(stands_for_copy(store) || has_producer(schedule->loop)))
    return op_error(ring->acquire, "needs each slot to get one ttg.local_store, of a load in the "
                                   "loop's body that has no other use");
  if (!op_is_before(store, ring->commit))
    return op_error(store, "writes a slot after its ttg.ring_commit");
  PUSH(schedule->arena, ring->stores, store);
  map_put(&schedule->ring_of_op, store.ptr, ring);
  if (!stands_for_copy(store)) {
    ring->has_stores = true;
    return true;
  }
  if (is_tma_load(load)) {
    Swizzle swizzle = access_swizzle(load);
    Type wanted = tile_buffer_type(result_type(load, 0), &swizzle, true);
    if (!same(memdesc_of(type_of(slot)).encoding, memdesc_of(wanted).encoding))
      return op_error(store, "needs a slot in the layout of its load's descriptor");
    ring->tma_bytes += shared_bytes(wanted);
  } else {
    ring->has_groups = true;
  }
  map_put(&schedule->ring_of_op, load.ptr, ring);
  return true;
}

static bool read_ring(Schedule *schedule, Op acquire) {
  int64_t depth = memdesc_of(operand_type(acquire, 0)).shape.size[0];
  if (depth > MAX_SLOTS) return op_error(acquire, "may have at most %d slots", MAX_SLOTS);
  Ring *ring = NEW(schedule->arena, Ring, 1);
  *ring = (Ring){acquire, .depth = (int)depth};
  PUSH(schedule->arena, schedule->rings, ring);
  map_put(&schedule->ring_of_op, acquire.ptr, ring);
  if (!find_ring_op(schedule, ring, acquire, OP_TTG_RING_COMMIT, &ring->commit) ||
      !find_ring_op(schedule, ring, ring->commit, OP_TTG_RING_WAIT, &ring->wait) ||
      !find_ring_op(schedule, ring, ring->wait, OP_TTG_RING_RELEASE, &ring->release))
    return false;
  for (int i = 0; i < operand_count(acquire); i++)
    if (!check_ring_buffer(schedule, ring, i) || !read_fill(schedule, ring, op_result(acquire, i)))
      return false;
  return true;
}

bool read_schedule(Arena *arena, Op loop, Schedule *schedule) {
  *schedule =
      (Schedule){arena, loop, op_body(loop, 0), .entries.arena = arena, .ring_of_op.arena = arena};
  FOR_OPS (op, schedule->body)
    if (!op_is_terminator(op)) PUSH(arena, schedule->text, op);
  if (exists(op_attr(loop, FLATTENED_ATTRIBUTE)) && op_kind(op_parent(loop)) != OP_SCF_FOR)
    return op_error(loop, "has " FLATTENED_ATTRIBUTE ", but is not in the body of an scf.for");
  if (!check_number(loop, PRODUCER_WARPS_ATTRIBUTE, MAX_THREADS_PER_BLOCK / WARP_SIZE) ||
      !check_number(loop, PRODUCER_REGISTERS_ATTRIBUTE, MAX_REGISTERS_PER_THREAD) ||
      !read_timings(schedule))
    return false;
  FOR_EACH (op, schedule->text) {
    if (op_kind(*op) == OP_TTG_RING_ACQUIRE && !read_ring(schedule, *op)) return false;
    if (is_ring_op(*op) && !ring_of(schedule, *op))
      return op_error(*op, "needs a ttg.ring_acquire of the same buffers before it");
  }
  return true;
}
