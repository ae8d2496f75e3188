// Decides what runs ahead in a loop, without changing it. A load can run ahead if all that its
// operands depend on can be computed for an iteration that may never come.
#include "passes/schedule/pipeline_schedule.h"

#include "analysis/alignment.h"
#include "analysis/async_copy.h"
#include "analysis/global_memory.h"
#include "analysis/scratch.h"
#include "analysis/shared_memory.h"
#include "dialects/ops.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/module.h"
#include "dialects/ttg/tma_format.h"
#include "ir/rewrite.h"
#include "passes/dot/tile_buffers.h"
#include "utils/bits.h"

#include <inttypes.h>

enum {
  // Bytes in each thread's registers. A small load is worth running ahead whatever it feeds.
  REGISTER_BYTES = 4,
  SMALL_LOAD_BYTES = 4 * REGISTER_BYTES,
  MAX_PREFETCHED_BYTES = 64 * REGISTER_BYTES,
  MAX_BYTES_WITH_SUM = 180 * REGISTER_BYTES, // Addresses and operands need the rest.
};

// Which loads

bool is_integer_division(Op op) {
  switch (op_kind(op)) {
  case OP_ARITH_DIVSI:
  case OP_ARITH_DIVUI:
  case OP_ARITH_REMSI:
  case OP_ARITH_REMUI:
  case OP_ARITH_CEILDIVSI:
  case OP_ARITH_CEILDIVUI:
  case OP_ARITH_FLOORDIVSI: return true;
  default: return false;
  }
}

static bool is_plain_load(Op op) {
  return op_kind(op) == OP_TT_LOAD && !tt_load_is_volatile(op) &&
         !is_tensor(pointee_type(operand_type(op, 0)));
}

static bool is_tma_load(Op op) {
  return is_tma_access(op) && result_count(op) && exists(encoding_of(result_type(op, 0))) &&
         !tensor_map_problem(operand_type(op, 0)) &&
         shared_bytes(result_type(op, 0)) >= SHARED_ALIGNMENT;
}

static bool is_harmless_to_repeat(Op op) {
  switch (op_kind(op)) {
  case OP_TT_MAKE_TENSOR_DESCRIPTOR: // It has one place for its map.
  case OP_SCF_FOR:
  case OP_SCF_WHILE:
  case OP_SCF_EXECUTE_REGION: // These may never end.
  case OP_TT_GATHER:          // Its indices may be out of range.
  case OP_TT_DOT:
  case OP_TT_DOT_SCALED: return false;
  default: return op_has_no_effects(op);
  }
}

// Whether the op may run for an iteration that never comes, once loads are masked.
static bool can_run_ahead(Arena *arena, Op op) {
  Ops nested = ops_under(arena, op);
  FOR_EACH (inner, nested)
    if (!is_harmless_to_repeat(*inner)) return false;
  return is_plain_load(op) || is_harmless_to_repeat(op);
}

static bool has_early_operands(Arena *arena, Op loop, Op load) {
  LoopSlice inputs = slice_new(arena, loop);
  slice_add_inputs(&inputs, load);
  Ops ops = slice_ops(&inputs);
  FOR_EACH (op, ops)
    if (same(*op, load) || !can_run_ahead(arena, *op)) return false;
  return true;
}

static bool is_ahead_already(Op op) {
  return op_kind(op) == OP_TT_LOAD && same(only_user(op_result(op, 0)), last_op(op_block(op)));
}

// What the loop's dots multiply, and the addresses of its copies.
static LoopSlice dot_inputs(Arena *arena, Op loop) {
  LoopSlice inputs = slice_new(arena, loop);
  Ops ops = ops_under(arena, loop);
  FOR_EACH (op, ops) {
    bool is_nested = !same(op_block(*op), inputs.body);
    if (op_kind(*op) == OP_TT_DOT && !is_nested) {
      slice_add_value(&inputs, tt_dot_a(*op));
      slice_add_value(&inputs, tt_dot_b(*op));
    } else if (op_kind(*op) == OP_TT_DOT || op_kind(*op) == OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL ||
               op_kind(*op) == OP_TTNG_ASYNC_TMA_COPY_GLOBAL_TO_LOCAL) {
      slice_add_inputs(&inputs, op_ancestor_in(*op, inputs.body));
    }
  }
  return inputs;
}

Ops loads_to_run_ahead(Arena *arena, Op loop, bool every_load) {
  LoopSlice multiplied = dot_inputs(arena, loop), addresses = slice_new(arena, loop);
  Ops candidates = {0}, loads = {0};
  FOR_OPS (op, op_body(loop, 0)) {
    if (!(is_plain_load(op) || is_tma_load(op)) || !op_is_used(op) || is_ahead_already(op))
      continue;
    bool is_wanted = every_load || is_tma_load(op) || slice_has_op(&multiplied, op) ||
                     bytes_per_thread(result_type(op, 0)) <= SMALL_LOAD_BYTES;
    if (!is_wanted || !has_early_operands(arena, loop, op)) continue;
    PUSH(arena, candidates, op);
    slice_add_inputs(&addresses, op);
  }
  FOR_EACH (load, candidates)
    if (!slice_has_op(&addresses, *load)) PUSH(arena, loads, *load);
  return loads;
}

// Through registers

// However little a load brings, it holds a register until that has come.
static int64_t bytes_in_flight(const Alignments *alignments, Op load) {
  Type type = result_type(load, 0);
  if (!is_register_encoding(encoding_of(type))) return bytes_per_thread(type);
  int access_bytes = access_width(alignments, load).elements * stored_bytes(type);
  return bytes_per_thread(type) * MAX(1, REGISTER_BYTES / access_bytes);
}

Schedule schedule_registers(const PassRun *run, Op loop, Ops loads) {
  Schedule schedule = {loop, ROUTE_REGISTERS, .stages = 2};
  if (!loads.count) return schedule;
  const Alignments *alignments = analyze_alignments(run->arena, run->module);
  int64_t taken = 0, sums = 0;
  FOR_OPS (op, op_body(loop, 0)) {
    if (is_ahead_already(op)) taken += bytes_in_flight(alignments, op);
    if (op_kind(op) == OP_TT_DOT) sums = MAX(sums, bytes_per_thread(result_type(op, 0)));
  }
  int64_t room = MAX(SMALL_LOAD_BYTES, MIN(MAX_PREFETCHED_BYTES, MAX_BYTES_WITH_SUM - sums));
  FOR_EACH (load, loads) {
    if (is_tma_load(*load) || taken + bytes_in_flight(alignments, *load) > room) continue;
    taken += bytes_in_flight(alignments, *load);
    PUSH(run->arena, schedule.fetches, (Fetch){*load});
  }
  return schedule;
}

// Through shared memory

typedef VEC(Layout) Layouts;

// Adds the layouts into which a tile or a view of it is read, in its own coordinates.
static void add_readers(Arena *arena, Value tile, Layouts *readers) {
  FOR_USES (use, tile) {
    Op user = use_op(use);
    OpKind kind = op_kind(user);
    if (kind == OP_TTG_MEMDESC_TRANS) {
      int first = readers->count;
      add_readers(arena, op_result(user, 0), readers);
      for (int i = first; i < readers->count; i++)
        readers->at[i] = layout_before_transpose(&readers->at[i], ttg_memdesc_trans_order(user));
    } else if (only_stages_tile(user)) {
      add_readers(arena, op_result(user, 0), readers);
    } else {
      bool relays = kind == OP_TTG_LOCAL_LOAD || kind == OP_TTG_CONVERT_LAYOUT;
      Type read = relays ? result_type(user, 0) : type_of(tile);
      if (is_register_encoding(encoding_of(read))) PUSH(arena, *readers, layout_of(read));
    }
  }
}

// Of the swizzles that are best for one reader, the best for all.
static Swizzle choose_slot_swizzle(const PassRun *run, Value tile, int copied_dim) {
  FOR_USES (use, tile) {
    if (!only_stages_tile(use_op(use))) continue;
    Swizzle staged = swizzle_of(memdesc_of(result_type(use_op(use), 0)).encoding);
    if (staged.panel) return staged;
  }
  Layout writer = layout_of(type_of(tile));
  Shape shape = shape_of(type_of(tile));
  int bytes = stored_bytes(type_of(tile));
  Layouts readers = {0};
  add_readers(run->arena, tile, &readers);
  if (!readers.count) PUSH(run->arena, readers, writer);
  Swizzle best = {0};
  int64_t best_cost = INT64_MAX;
  FOR_EACH (favoured, readers) {
    Swizzle swizzle = choose_swizzle(&writer, favoured, bytes, copied_dim, run->target);
    SharedLayout shared = shared_layout_swizzled(&shape, bytes, &swizzle);
    int64_t cost = 0;
    FOR_EACH (reader, readers)
      cost += plan_shared_access(reader, &shared, target_has(run->target, FEATURE_LDMATRIX)).cost;
    if (cost >= best_cost) continue;
    best = swizzle;
    best_cost = cost;
  }
  return best;
}

static bool is_worth_copying(Op load) {
  Type type = result_type(load, 0);
  if (!is_register_encoding(encoding_of(type)) || rank_of(type) == MAX_RANK ||
      number_bits(element_type(type)) <= 1 || !fills_with_zero_bits(tt_load_other(load)))
    return false;
  FOR_USES (use, op_result(load, 0))
    if (only_stages_tile(use_op(use)) || op_kind(use_op(use)) == OP_TTG_CONVERT_LAYOUT) return true;
  return bytes_per_thread(result_type(load, 0)) >= SMALL_LOAD_BYTES;
}

static Fetches copyable_loads(const PassRun *run, Ops loads) {
  Fetches fetches = {0};
  const Alignments *alignments = NULL;
  FOR_EACH (load, loads) {
    if (is_tma_load(*load)) PUSH(run->arena, fetches, (Fetch){*load, 0, access_swizzle(*load)});
    if (is_tma_load(*load) || !is_worth_copying(*load)) continue;
    if (!alignments) alignments = analyze_alignments(run->arena, run->module);
    AccessWidth width = access_width(alignments, *load);
    Value tile = op_result(*load, 0);
    if (width.elements * stored_bytes(type_of(tile)) < MIN_COPY_BYTES) continue;
    Fetch fetch = {*load, width.elements, choose_slot_swizzle(run, tile, width.dim),
                   .contiguity = copy_contiguity(operand_type(*load, 0), width)};
    PUSH(run->arena, fetches, fetch);
  }
  return fetches;
}

static int64_t tile_bytes(const Fetch *fetch) { return shared_bytes(result_type(fetch->load, 0)); }

int64_t tma_bytes(const Schedule *schedule) {
  int64_t bytes = 0;
  FOR_EACH (fetch, schedule->fetches)
    if (is_tma_access(fetch->load)) bytes += tile_bytes(fetch);
  return bytes;
}

// The module's shared memory with slots in place of the buffers and scratch that they replace.
typedef struct Trial {
  SharedMemory *memory;
  Buffers slots;
} Trial;

static Trial start_trial(const PassRun *run, const Schedule *schedule) {
  Trial trial = {shared_memory_of(run->arena, run->module)};
  Op extent = exists(schedule->outer) ? schedule->outer : schedule->loop;
  Buffers replaced = {0};
  FOR_EACH (fetch, schedule->fetches) {
    Buffer *slots = shared_memory_reserve(trial.memory, 0, extent, extent);
    slots->alignment = shared_alignment(
        memdesc_of(tile_buffer_type(result_type(fetch->load, 0), &fetch->swizzle, true)).encoding);
    PUSH(run->arena, trial.slots, slots);
    add_tile_buffers(trial.memory, op_result(fetch->load, 0), &replaced);
    if (!fetch->width) PUSH(run->arena, replaced, shared_memory_buffer(trial.memory, fetch->load));
  }
  if (tma_bytes(schedule)) shared_memory_reserve(trial.memory, SHARED_ALIGNMENT, extent, extent);
  FOR_EACH (buffer, replaced) (*buffer)->bytes = 0;
  return trial;
}

static int64_t bytes_needed(const Trial *trial, Fetches fetches, int stages) {
  for (int i = 0; i < trial->slots.count; i++)
    trial->slots.at[i]->bytes = stages * tile_bytes(&fetches.at[i]);
  return shared_memory_pack(trial->memory);
}

static void drop_largest(Fetches *fetches) {
  int largest = 0;
  for (int i = 1; i < fetches->count; i++)
    if (tile_bytes(&fetches->at[i]) > tile_bytes(&fetches->at[largest])) largest = i;
  fetches->count--;
  for (int i = largest; i < fetches->count; i++) fetches->at[i] = fetches->at[i + 1];
}

// The most stages that fit, up to the schedule's; 1 if there is no room for two.
static int stages_that_fit(const PassRun *run, const Schedule *schedule) {
  int64_t room = run->target->shared_bytes, stage_bytes = 0;
  FOR_EACH (fetch, schedule->fetches) stage_bytes += tile_bytes(fetch);
  if (2 * stage_bytes > room) return 1;
  Trial trial = start_trial(run, schedule);
  int stages = schedule->stages;
  while (stages > 1 && bytes_needed(&trial, schedule->fetches, stages) > room) stages--;
  return stages;
}

// Gives up stages, and below two the largest tile, until the slots fit.
static void shrink_to_fit(const PassRun *run, Schedule *schedule) {
  for (; schedule->fetches.count; drop_largest(&schedule->fetches)) {
    int stages = stages_that_fit(run, schedule);
    if (stages == 1) continue;
    schedule->stages = stages;
    return;
  }
}

Schedule schedule_copies(const PassRun *run, Op loop, Ops loads, int stages) {
  Schedule schedule = {loop, ROUTE_SHARED, stages};
  // cp.async cannot fill the other blocks of a cluster.
  if (!target_has(run->target, FEATURE_ASYNC_COPY) || module_num_ctas(loop) > 1) return schedule;
  schedule.fetches = copyable_loads(run, loads);
  int tiles = schedule.fetches.count;
  if (!tiles) return schedule;
  Trial trial = start_trial(run, &schedule);
  int64_t wanted_bytes = bytes_needed(&trial, schedule.fetches, stages);
  if (wanted_bytes <= run->target->shared_bytes) return schedule;
  shrink_to_fit(run, &schedule);

  // The kernel's author chose a number and does not get it, so this needs no --remarks.
  const char *outcome =
      schedule.fetches.count == tiles
          ? arena_format(run->arena, "using %d", schedule.stages)
          : arena_format(run->arena, "%d of its %d tiles will not be copied ahead",
                         tiles - schedule.fetches.count, tiles);
  report(op_loc(loop), SEVERITY_WARNING,
         "%d stages of this loop need %" PRId64 " bytes of shared memory, but %s has %d; %s",
         stages, wanted_bytes, run->target->name, run->target->shared_bytes, outcome);
  return schedule;
}

// Across the runs of an inner loop

LoopSlice opening_inputs(Arena *arena, const Schedule *schedule, Op outer) {
  Op loop = schedule->loop;
  LoopSlice ahead = slice_new(arena, loop), inputs = slice_new(arena, outer);
  FOR_EACH (fetch, schedule->fetches) slice_add_op(&ahead, fetch->load);
  Ops ops = slice_ops(&ahead);
  FOR_EACH (op, ops) slice_add_inputs(&inputs, *op);
  CarriedValues carried = loop_carried_values(arena, loop);
  FOR_EACH (value, carried) {
    if (!slice_has_argument(&ahead, value->argument)) continue;
    slice_add_value(&inputs, value->initial);
    slice_add_value(&inputs, value->next);
  }
  Values bounds = VALUES(scf_for_lower_bound(loop), scf_for_upper_bound(loop), scf_for_step(loop));
  FOR_EACH (bound, bounds) slice_add_value(&inputs, *bound);
  return inputs;
}

const char *schedule_across_runs(const PassRun *run, Schedule *schedule, Op outer) {
  Arena *arena = run->arena;
  LoopSlice inputs = opening_inputs(arena, schedule, outer),
            inner = slice_new(arena, schedule->loop);
  Ops early = slice_ops(&inputs), ops = ops_under(arena, outer);
  FOR_EACH (op, early)
    if (!can_run_ahead(arena, *op))
      return arena_format(arena, "its loads depend on a %s", op_name(*op));
  FOR_EACH (fetch, schedule->fetches) slice_add_op(&inner, fetch->load);
  FOR_EACH (op, ops)
    if (orders_loads(*op)) return arena_format(arena, "no load may pass its %s", op_name(*op));
  Ops ahead = slice_ops(&inner);
  FOR_EACH (op, early) PUSH(arena, ahead, *op);
  Op writer = writer_seen_by(ops, ahead, PARAMETERS_APART);
  if (exists(writer))
    return arena_format(arena, "its %s writes to an array that it loads from", op_name(writer));

  schedule->outer = outer;
  Trial trial = start_trial(run, schedule);
  if (bytes_needed(&trial, schedule->fetches, schedule->stages) <= run->target->shared_bytes)
    return NULL;
  schedule->outer = NO_OP;
  return "its slots would not fit beside the buffers that the rest of the loop needs";
}
