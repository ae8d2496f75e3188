// Two kinds of dot can run ahead of the consumers, if their factors come straight from rings or
// from before the loop:
//
// - One that starts from zero in each iteration, as attention's scores do. The next scores are then
//   made during the softmax.
// - One with which the loop only accumulates, from zero. In a persistent loop, the next tile is
//   then made during the epilogue.
#include "passes/schedule/multiplier.h"

#include "analysis/global_memory.h"
#include "dialects/tt/scaled_dot.h"
#include "dialects/ttg/module.h"
#include "dialects/ttng/products.h"
#include "dialects/ttng/tensor_memory.h"
#include "ir/rewrite.h"
#include "passes/dot/tile_buffers.h"
#include "passes/schedule/wgmma.h"
#include "passes/tmem/products_of_dots.h"

enum { MOST_SUM_SLOTS = 2 };

int position_of_sums(Op dot) {
  Op wait = only_user(op_result(dot, 0));
  return accumulator_position(
      dot_addend(dot), op_result(op_kind(wait) == OP_TTNG_WARP_GROUP_DOT_WAIT ? wait : dot, 0));
}

static bool starts_from_zero(Op dot) {
  Value start = dot_addend(dot);
  return is_zero_constant(position_of_sums(dot) < 0 ? start : carried_as(start).initial);
}

static bool is_candidate(const PassRun *run, Op op) {
  return target_has(run->target, FEATURE_TENSOR_MEMORY) && wgmma_form(op, run->target).is_async &&
         module_num_ctas(op) == 1 && starts_from_zero(op);
}

Values factors_of(Arena *arena, Op dot) {
  Values views = {0};
  for (int i = 0; i < operand_count(dot); i++)
    if (i != DOT_ACCUMULATOR)
      PUSH(arena, views, ttg_local_load_src(defining_op(op_operand(dot, i))));
  return views;
}

// Before there are rings

static bool has_loaded_or_fixed_factors(Arena *arena, Op dot, Op loop) {
  Values factors = factors_of(arena, dot);
  FOR_EACH (factor, factors) {
    Value buffer = before_views(*factor);
    Op alloc = defined_by(buffer, OP_TTG_LOCAL_ALLOC);
    Op maker = exists(alloc) ? defining_op(ttg_local_alloc_src(alloc)) : NO_OP;
    if (value_is_defined_inside(buffer, loop) && op_kind(maker) != OP_TT_LOAD &&
        op_kind(maker) != OP_TT_DESCRIPTOR_LOAD)
      return false;
  }
  return true;
}

static bool feeds_dot(Arena *arena, Op dot) {
  Map followers = ops_that_follow_from(arena, dot);
  for (Op op = op_next(dot); exists(op); op = op_next(op))
    if (is_dot(op) && set_has(&followers, op.ptr)) return true;
  return false;
}

bool gains_from_multiplier(const PassRun *run, Op loop) {
  FOR_OPS (op, op_body(loop, 0))
    if (is_candidate(run, op) && has_loaded_or_fixed_factors(run->arena, op, loop) &&
        (position_of_sums(op) < 0 ? feeds_dot(run->arena, op)
                                  : op_kind(op_parent(loop)) == OP_SCF_FOR))
      return true;
  return false;
}

// In a schedule

typedef struct Readers {
  bool multiplier, others;
} Readers;

static void find_readers(Value view, Readers *readers) {
  FOR_USES (use, view) {
    Op user = use_op(use);
    if (is_tile_view(user) || op_kind(user) == OP_TTG_LOCAL_LOAD)
      find_readers(op_result(user, 0), readers);
    else if (is_multiplied_apart(user)) readers->multiplier = true;
    else readers->others = true;
  }
}

static Readers readers_of(Op ring_wait) {
  Readers readers = {0};
  for (int i = 0; i < result_count(ring_wait); i++) find_readers(op_result(ring_wait, i), &readers);
  return readers;
}

bool is_read_by_multiplier(const Ring *ring) { return readers_of(ring->wait).multiplier; }

static bool is_flattened(const Schedule *schedule) {
  return exists(op_attr(schedule->loop, FLATTENED_ATTRIBUTE));
}

static Op extent_of(const Schedule *schedule) {
  return is_flattened(schedule) ? op_parent(schedule->loop) : schedule->loop;
}

// A view that the outer loop makes could not be handed over.
static bool is_fixed(const Schedule *schedule, Value view, Value buffer) {
  while (value_is_defined_inside(view, schedule->loop) && !same(view, buffer))
    view = op_operand(defining_op(view), 0);
  return !memdesc_of(type_of(buffer)).is_mutable &&
         !value_is_defined_inside(view, extent_of(schedule));
}

static const char *obstacle_to_dot(const PassRun *run, const Schedule *schedule, Op dot) {
  if (!has_producer(schedule->loop) || !is_candidate(run, dot))
    return "that takes a producer, and a dot for tcgen05 that starts from zero";
  if (module_num_warps(dot) + attr_int_or(op_attr(schedule->loop, PRODUCER_WARPS_ATTRIBUTE), 0) >=
      MAX_THREADS_PER_BLOCK / WARP_SIZE)
    return "the consumers and the producer take all the warps of a block";
  // They would no longer wait for the copies, which their stores could then overtake.
  if (may_write_global_memory_within(schedule->loop)) return "the consumers write in the loop";
  bool has_ring = false;
  Values factors = factors_of(run->arena, dot);
  FOR_EACH (factor, factors) {
    Value buffer = before_views(*factor);
    Op wait = defined_by(buffer, OP_TTG_RING_WAIT);
    has_ring |= exists(wait);
    if (exists(wait) ? readers_of(wait).others : !is_fixed(schedule, *factor, buffer))
      return "the consumers read or write the buffer of a factor";
  }
  return has_ring ? NULL : "none of its factors comes through a ring";
}

// One warp must be able to count the iterations.
static const char *obstacle_to_counting(GlobalMemory *memory, const Schedule *schedule) {
  Arena *arena = schedule->arena;
  Production bounds =
      production_of(arena, slice_new(arena, schedule->loop), is_flattened(schedule));
  return obstacle_to_producer(memory, &bounds, &(Map){.arena = arena}, 1);
}

static int64_t columns_of(Op dot) {
  return tmem_extent(sums_buffer_type(result_type(dot, 0))).columns;
}

int64_t most_columns_for_sums(Op dot) {
  bool runs_again = position_of_sums(dot) < 0 || op_kind(op_parent(op_parent(dot))) == OP_SCF_FOR;
  return columns_of(dot) * (runs_again && starts_from_zero(dot) ? MOST_SUM_SLOTS : 1);
}

// Every dot of the nest may need its columns at the same time.
static int64_t spare_columns(const PassRun *run, const Schedule *schedule) {
  int64_t spare = TMEM_COLUMNS;
  Ops ops = ops_under(run->arena, extent_of(schedule));
  FOR_EACH (op, ops)
    if (exists(wgmma_form(*op, run->target).right))
      spare -= columns_of(*op) * attr_int_or(op_attr(*op, SUM_SLOTS_ATTRIBUTE), 1) +
               columns_for_scales(*op);
  return spare;
}

static void set_slots(Op dot, int slots) {
  op_set_attr(dot, SUM_SLOTS_ATTRIBUTE, slots ? attr_i32(op_context(dot), slots) : NO_ATTR);
}

// Leaving out one dot may rule out another that shares a ring with it.
static void unmark_hindered(const PassRun *run, const Schedule *schedule) {
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    FOR_EACH (op, schedule->text) {
      if (!is_multiplied_apart(*op) || !obstacle_to_dot(run, schedule, *op)) continue;
      set_slots(*op, 0);
      has_changed = true;
    }
  }
}

static void choose_in_loop(const PassRun *run, GlobalMemory *memory, Op loop) {
  Schedule schedule;
  if (!read_schedule(run->arena, loop, &schedule) || spare_columns(run, &schedule) < 0 ||
      obstacle_to_counting(memory, &schedule))
    return;
  FOR_EACH (op, schedule.text)
    if (is_candidate(run, *op)) set_slots(*op, 1);
  unmark_hindered(run, &schedule);
  FOR_EACH (op, schedule.text) {
    if (!is_multiplied_apart(*op)) continue;
    bool runs_again = position_of_sums(*op) < 0 || is_flattened(&schedule);
    if (runs_again && columns_of(*op) <= spare_columns(run, &schedule))
      set_slots(*op, MOST_SUM_SLOTS);
    if (run->remarks) report(op_loc(*op), SEVERITY_REMARK, "a warp of its own starts this dot");
  }
}

void choose_multiplied_dots(const PassRun *run) {
  if (!target_has(run->target, FEATURE_TENSOR_MEMORY)) return;
  GlobalMemory *memory = global_memory_of(run->arena, run->module);
  Ops ops = ops_under(run->arena, run->module);
  FOR_EACH (op, ops)
    if (has_producer(*op) && pass_allows_rewrite(run, *op)) choose_in_loop(run, memory, *op);
}

bool check_multiplier(const PassRun *run, GlobalMemory *memory, const Schedule *schedule) {
  FOR_EACH (op, schedule->text) {
    if (!is_multiplied_apart(*op)) continue;
    int64_t slots = attr_int_or(op_attr(*op, SUM_SLOTS_ATTRIBUTE), 0);
    const char *obstacle = slots < 1 || slots > MAX_SLOTS ? "its sums need 1 to 16 slots"
                                                          : obstacle_to_dot(run, schedule, *op);
    if (!obstacle) obstacle = obstacle_to_counting(memory, schedule);
    if (obstacle) return op_error(*op, "cannot be started by a warp of its own: %s", obstacle);
  }
  return true;
}
