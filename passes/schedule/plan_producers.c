// Which loops get a producer, and what it takes over.
//
// Besides the copies, a producer computes the tiles that wgmma reads from shared memory, such as
// weights that are widened first. The consumers then write no shared memory and need no barrier.
#include "analysis/pressure.h"
#include "analysis/rare_paths.h"
#include "analysis/scratch.h"
#include "analysis/thread_count.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/module.h"
#include "dialects/ttg/threads.h"
#include "ir/rewrite.h"
#include "passes/dot/tile_buffers.h"
#include "passes/schedule/multiplier.h"
#include "passes/schedule/plan.h"
#include "passes/schedule/running_ahead.h"
#include "passes/schedule/wgmma.h"
#include "passes/tma/copy_dense_tiles.h"
#include "utils/bits.h"

#define SPECIALIZE_ATTRIBUTE "tt.warp_specialize"

bool asks_for_producer(const PassRun *run, const ProducerLimits *limits, Op loop) {
  if (!target_has(run->target, FEATURE_TMA) || !target_has(run->target, FEATURE_REGISTER_BUDGETS))
    return false;
  for (Op op = loop; exists(op); op = op_parent(op))
    if (exists(op_attr(op, SPECIALIZE_ATTRIBUTE))) return true;
  return limits->may_add_threads && run->num_stages > 1 && gains_from_multiplier(run, loop);
}

static Production plan_production(Arena *arena, const Plan *plan) {
  return production_of(arena, copied_slice(arena, plan), plan->is_flattened);
}

static int warps_for(Arena *arena, const Plan *plan) {
  Production production = plan_production(arena, plan);
  return fewest_warps(arena, &production);
}

static const char *obstacle_to_plan(GlobalMemory *memory, const Plan *plan) {
  if (!plan->copies.count) return "it copies no tile ahead";
  const char *obstacle = obstacle_in_kernel(&plan->limits.traits, plan->loop);
  if (obstacle) return obstacle;
  Production production = plan_production(memory->arena, plan);
  Map copied = {.arena = memory->arena};
  FOR_EACH (copy, plan->copies)
    if (copy->carrier != BY_PRODUCER) set_add(&copied, copy->load.ptr);
  return obstacle_to_producer(memory, &production, &copied, warps_for(memory->arena, plan));
}

// Tiles that the producer computes

static bool may_run_ahead(const Plan *plan, Op load) {
  FOR_EACH (candidate, plan->loads)
    if (same(*candidate, load)) return true;
  return false;
}

static bool is_used_only_in(const LoopSlice *slice, Op op) {
  FOR_USES (use, op_result(op, 0))
    if (!slice_has_op(slice, op_ancestor_in(use_op(use), slice->body))) return false;
  return true;
}

// Whether the op makes a tile for wgmma out of loads that serve nothing else.
static bool can_be_produced(Arena *arena, const Plan *plan, Op op, LoopSlice *work) {
  Op staging = result_count(op) == 1 ? only_user(op_result(op, 0)) : NO_OP;
  if (!op_is_elementwise(op) || !exists(staging) || !only_stages_tile(staging) ||
      !swizzle_of(memdesc_of(result_type(staging, 0)).encoding).panel ||
      has_issued_reader(op_result(op, 0)))
    return false;
  *work = slice_new(arena, plan->loop);
  slice_add_op(work, op);
  Ops ops = slice_ops(work);
  int loads = 0;
  FOR_EACH (part, ops) {
    if (!can_run_ahead(arena, *part)) return false;
    if (op_kind(*part) != OP_TT_LOAD) continue;
    if (!may_run_ahead(plan, *part) || !is_used_only_in(work, *part)) return false;
    loads++;
  }
  return loads > 0;
}

// The plan's copies, in the order of the text, with computed tiles in place of their loads.
static Copies with_computed_tiles(Arena *arena, const Plan *plan) {
  Copies copies = {0};
  const Copy *next = plan->copies.at, *end = next + plan->copies.count;
  FOR_OPS (op, op_body(plan->loop, 0)) {
    LoopSlice work;
    if (next != end && same(next->load, op)) PUSH(arena, copies, *next++);
    if (!can_be_produced(arena, plan, op, &work)) continue;
    int kept = 0;
    FOR_EACH (copy, copies)
      if (!slice_has_op(&work, copy->load)) copies.at[kept++] = *copy;
    copies.count = kept;
    Type staged = result_type(only_user(op_result(op, 0)), 0);
    PUSH(arena, copies, (Copy){op, BY_PRODUCER, swizzle_of(memdesc_of(staged).encoding)});
  }
  return copies;
}

// Choosing

bool computes_any(Copies copies) {
  FOR_EACH (copy, copies)
    if (copy->carrier == BY_PRODUCER) return true;
  return false;
}

bool computes_operands(const PassRun *run, Op loop) {
  FOR_OPS (op, op_body(loop, 0)) {
    Value left = wgmma_form(op, run->target).left;
    if (exists(left) && !is_memdesc(type_of(left)) && value_is_defined_inside(left, loop))
      return true;
  }
  return false;
}

// TUNING: on an H200, a producer that also computes tiles was a tenth slower with TMA.
static Copies with_dense_tiles(const PassRun *run, Copies given) {
  if (computes_any(given) || !target_has(run->target, FEATURE_WGMMA)) return given;
  Copies copies = {0};
  FOR_EACH (each, given) {
    Copy copy = *each;
    copy.may_be_dense = copy.carrier == BY_CP_ASYNC &&
                        may_be_dense(run->arena, copy.load, copy.width, &copy.swizzle);
    PUSH(run->arena, copies, copy);
  }
  return copies;
}

// A producer serves one loop, so only that one's rings can stay open.
static bool can_span_outer_loop(GlobalMemory *memory, const Plan *plan) {
  Op outer = op_parent(plan->loop);
  if (op_kind(outer) != OP_SCF_FOR) return false;
  Ops ops = ops_under(memory->arena, outer);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_SCF_FOR && !same(*op, plan->loop) && !runs_rarely(*op)) return false;
  LoopSlice copied = copied_slice(memory->arena, plan);
  return !obstacle_to_flattening(memory, &copied);
}

ProducerLimits producer_limits(const PassRun *run) {
  return (ProducerLimits){run->any_warps && can_add_threads(run->arena, run->module),
                          fewest_launch_registers(run),
                          fork_limit(run->module) - forks_under(run->arena, run->module).count,
                          kernel_traits(run->arena, run->module)};
}

static const char *try_producer(GlobalMemory *memory, Plan *plan) {
  if (plan->limits.forks_left <= 0) return "the kernel has as many as it can tell apart";
  if (module_num_warps(plan->loop) % WARP_GROUP_WARPS) return "it has fewer than 4 warps";
  plan->is_flattened = can_span_outer_loop(memory, plan);
  if (plan->is_flattened && obstacle_to_plan(memory, plan)) plan->is_flattened = false;
  const char *obstacle = obstacle_to_plan(memory, plan);
  if (obstacle) return obstacle;
  plan->producer_warps = warps_for(memory->arena, plan);
  return has_registers_for_producer(memory->arena, plan, 1) ? NULL
                                                            : "its warps need all the registers";
}

static void remark_on_refusal(const PassRun *run, Op loop, const char *obstacle) {
  if (run->remarks)
    report(op_loc(loop), SEVERITY_REMARK, "this loop has no producer: %s", obstacle);
}

static bool is_alone(const PassRun *run, const Plan *plan, Copies copies) {
  int64_t slot_bytes = 0;
  FOR_EACH (copy, copies) {
    Type tile = result_type(copy->load, 0);
    slot_bytes += element_count(tile) * stored_bytes(tile);
  }
  return target_resident_blocks(run->target, slot_bytes * plan->stages) == 1;
}

static bool leaves_all_to_tma(Copies copies) {
  FOR_EACH (copy, copies)
    if (copy->carrier != BY_TMA && !copy->may_be_dense) return false;
  return true;
}

// TUNING: from kernels of seven libraries, timed on an H200 with a producer and without. Most lose
// by one, as it takes the registers of another block. A persistent loop gains up to 1.2 times. So
// does a block that has its multiprocessor to itself: if it has only four warps to hide its own
// copies, if the producer computes tiles, or if TMA leaves the instruction slots to busy consumers.
static bool gains_from_producer(const PassRun *run, const Plan *plan, Copies copies) {
  if (plan->is_flattened) return true;
  if (!is_alone(run, plan, copies)) return false;
  return module_num_warps(plan->loop) == WARP_GROUP_WARPS || computes_any(copies) ||
         (computes_operands(run, plan->loop) && leaves_all_to_tma(with_dense_tiles(run, copies)));
}

// TUNING: timed likewise. With fewer consumers, cp.async has instruction slots to spare.
static bool gains_from_tma(const PassRun *run, const Plan *plan, Copies copies) {
  return is_alone(run, plan, copies) &&
         (plan->is_flattened || module_num_warps(plan->loop) > WARP_GROUP_WARPS);
}

// TUNING: on an H100, a persistent matmul of two blocks a multiprocessor took 1.4 times as long.
static bool costs_second_block(const PassRun *run, const Plan *plan) {
  return !is_alone(run, plan, plan->copies) && blocks_by_registers(run->arena, plan->loop) > 1 &&
         !fits_with_producer(run->arena, plan, 2);
}

void choose_producer(const PassRun *run, GlobalMemory *memory, Plan *plan) {
  bool is_asked = asks_for_producer(run, &plan->limits, plan->loop);
  bool may_add_unasked = plan->limits.may_add_threads && target_has(run->target, FEATURE_WGMMA) &&
                         module_num_ctas(run->module) == 1;
  if (runs_rarely(plan->loop) || !(is_asked || may_add_unasked)) return;
  const Copies choices[] = {with_computed_tiles(run->arena, plan), plan->copies};
  if (!is_asked && !gains_from_producer(run, plan, choices[0])) return;
  const char *obstacle = NULL;
  for (int i = 0; i < COUNT_OF(choices); i++) {
    Plan tried = *plan;
    tried.copies = choices[i];
    obstacle = try_producer(memory, &tried);
    if (!obstacle && !is_asked && costs_second_block(run, &tried))
      obstacle = "its registers would keep a second block out";
    if (obstacle) continue;
    if (is_asked || gains_from_tma(run, &tried, tried.copies))
      tried.copies = with_dense_tiles(run, tried.copies);
    *plan = tried;
    return;
  }
  remark_on_refusal(run, plan->loop, obstacle);
}

// Each ring has two buffers of mbarriers, and those and its own are handed over with the rest.
int64_t producer_bytes(Arena *arena, const Plan *plan) {
  if (!plan->producer_warps) return 0;
  int64_t captures = plan_production(arena, plan).captures.count + 3 * (int64_t)plan->copies.count;
  return round_up(captures * 2 * CAPTURE_PART_BYTES, SHARED_ALIGNMENT) +
         2 * (int64_t)plan->copies.count * SHARED_ALIGNMENT;
}

// Settling

static void drop_producer(const PassRun *run, Plan *plan, const char *obstacle) {
  remark_on_refusal(run, plan->loop, obstacle);
  int kept = 0;
  FOR_EACH (copy, plan->copies)
    if (copy->carrier != BY_PRODUCER) plan->copies.at[kept++] = *copy;
  plan->copies.count = kept;
  FOR_EACH (copy, plan->copies) copy->may_be_dense = false;
  plan->is_flattened &= kept > 0;
  plan->producer_warps = 0;
}

void settle_producers(const PassRun *run, GlobalMemory *memory, Plans plans, int blocks) {
  Plans served = {0};
  FOR_EACH (each, plans) {
    Plan *plan = *each;
    if (!plan->producer_warps) continue;
    const char *obstacle = obstacle_to_plan(memory, plan);
    if (obstacle) {
      drop_producer(run, plan, obstacle);
      continue;
    }
    plan->producer_warps = warps_for(run->arena, plan);
    PUSH(run->arena, served, plan);
  }
  if (served.count) share_out_registers(run, served, blocks);
}
