// Which loops get a producer, what it takes over, and how the registers are shared out.
//
// Besides the copies, a producer computes the tiles that wgmma reads from shared memory, such as
// weights that are widened first. The consumers then write no shared memory and need no barrier.
#include "analysis/pressure.h"
#include "analysis/rare_paths.h"
#include "analysis/scratch.h"
#include "analysis/thread_count.h"
#include "dialects/tt/scaled_dot.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/dot.h"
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

bool asks_for_producer(const PassRun *run, Op loop) {
  if (!target_has(run->target, FEATURE_TMA) || !target_has(run->target, FEATURE_REGISTER_BUDGETS))
    return false;
  for (Op op = loop; exists(op); op = op_parent(op))
    if (exists(op_attr(op, SPECIALIZE_ATTRIBUTE))) return true;
  return run->num_stages > 1 && gains_from_multiplier(run, loop);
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

static bool computes_any(Copies copies) {
  FOR_EACH (copy, copies)
    if (copy->carrier == BY_PRODUCER) return true;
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

// Whether the consumers compute an operand of a wgmma: from a slot, or from another dot's result.
static bool computes_operands(const PassRun *run, Op loop) {
  FOR_OPS (op, op_body(loop, 0)) {
    Value left = wgmma_form(op, run->target).left;
    if (exists(left) && !is_memdesc(type_of(left)) && value_is_defined_inside(left, loop))
      return true;
  }
  return false;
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

// TUNING: from ptxas's counts on matmuls and attention. A consumer has no addresses to keep, so it
// needs few registers besides its tensors. One warp that only starts TMA copies spills nothing with
// the second number, and one that starts cp.async or computes tiles needs the third.
enum { CONSUMER_EXTRA = 40, LEADER_REGISTERS = 32, COPIER_REGISTERS = 56 };
// What ptxas says that a wgmma needs besides its sums, with A in registers.
enum { BESIDE_WGMMA_SUMS = 30 };

static int least_registers(int producer_warps) {
  return producer_warps == 1 ? LEADER_REGISTERS : COPIER_REGISTERS;
}

// Whatever the budgets, ptxas refuses a wgmma that would not fit in the registers of the launch.
ProducerLimits producer_limits(const PassRun *run) {
  ProducerLimits limits = {run->any_warps && target_has(run->target, FEATURE_WGMMA) &&
                           module_num_ctas(run->module) == 1 &&
                           can_add_threads(run->arena, run->module)};
  Ops ops = ops_under(run->arena, run->module);
  FOR_EACH (op, ops)
    if (is_dot(*op) && encoding_fields(encoding_of(result_type(*op, 0))).version == UNIT_WARP_GROUP)
      limits.fewest_registers =
          MAX(limits.fewest_registers, wgmma_columns(*op) / 2 + BESIDE_WGMMA_SUMS);
  return limits;
}

// Budgets are for whole warp groups.
static int worker_warps(const Plan *plan) { return MAX(plan->producer_warps, WARP_GROUP_WARPS); }
static int block_warps(const Plan *plan) {
  return module_num_warps(plan->loop) + worker_warps(plan);
}

// What is left for each of the producer's threads, if the consumers' have so many.
static int64_t registers_left(const Plan *plan, int blocks, int64_t consumer) {
  int64_t all = (int64_t)launch_registers(blocks * block_warps(plan)) * block_warps(plan);
  consumer = round_up(MIN(consumer, MAX_REGISTERS_PER_THREAD), REGISTER_STEP);
  return (all - consumer * module_num_warps(plan->loop)) / worker_warps(plan);
}

// TUNING: not measured. Below 64 registers a thread, the rest of a kernel would spill.
enum { MAX_RESIDENT_WARPS = 32 };

static bool has_registers(Arena *arena, const Plan *plan, int blocks) {
  return blocks * block_warps(plan) <= MAX_RESIDENT_WARPS &&
         launch_registers(blocks * block_warps(plan)) >= plan->limits.fewest_registers &&
         registers_left(plan, blocks, peak_registers(arena, plan->loop) + CONSUMER_EXTRA) >=
             least_registers(plan->producer_warps);
}

static const char *try_producer(GlobalMemory *memory, Plan *plan) {
  if (module_num_warps(plan->loop) % WARP_GROUP_WARPS) return "it has fewer than 4 warps";
  plan->is_flattened = can_span_outer_loop(memory, plan);
  if (plan->is_flattened && obstacle_to_plan(memory, plan)) plan->is_flattened = false;
  const char *obstacle = obstacle_to_plan(memory, plan);
  if (obstacle) return obstacle;
  plan->producer_warps = warps_for(memory->arena, plan);
  return has_registers(memory->arena, plan, 1) ? NULL : "its warps need all the registers";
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

void choose_producer(const PassRun *run, GlobalMemory *memory, Plan *plan) {
  bool is_asked = asks_for_producer(run, plan->loop);
  if (runs_rarely(plan->loop) || !(is_asked || plan->limits.may_add_unasked)) return;
  const Copies choices[] = {with_computed_tiles(run->arena, plan), plan->copies};
  if (!is_asked && !gains_from_producer(run, plan, choices[0])) return;
  const char *obstacle = NULL;
  for (int i = 0; i < COUNT_OF(choices); i++) {
    Plan tried = *plan;
    tried.copies = choices[i];
    obstacle = try_producer(memory, &tried);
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

// A producer with more than scalars to compute gets what the consumers can spare. They need more
// for an epilogue, for a dot that runs on beside the next, or for operands that they compute.
static int share_of_producer(const PassRun *run, const Plan *plan, int blocks) {
  Arena *arena = run->arena;
  int dots = 0;
  FOR_OPS (op, op_body(plan->loop, 0)) dots += is_dot(op);
  bool is_busy = plan->is_flattened || dots > 1 ||
                 (computes_operands(run, plan->loop) && !computes_any(plan->copies));
  int64_t ample = peak_registers(arena, plan->loop) + (is_busy ? 2 : 1) * CONSUMER_EXTRA;
  int64_t spare = plan->producer_warps == 1 ? 0 : registers_left(plan, blocks, ample);
  spare = MIN(MIN(spare, MAX_REGISTERS_PER_THREAD), launch_registers(blocks * block_warps(plan)));
  return (int)MAX(least_registers(plan->producer_warps), spare / REGISTER_STEP * REGISTER_STEP);
}

// A lone warp need not bring its group along, if every thread can do with the same registers.
static int registers_without_budgets(const Plan *plan, int blocks) {
  int warps = blocks * (module_num_warps(plan->loop) + plan->producer_warps);
  return launch_registers((int)round_up(warps, WARP_GROUP_WARPS));
}

static bool needs_no_budgets(Arena *arena, const Plan *plan, int blocks) {
  if (plan->producer_warps > 1 || blocks * (module_num_warps(plan->loop) + 1) > MAX_RESIDENT_WARPS)
    return false;
  int64_t peak = peak_registers(arena, plan->loop) + BESIDE_WGMMA_SUMS;
  return registers_without_budgets(plan, blocks) >= MAX(plan->limits.fewest_registers, peak);
}

static bool holds_for_all(Arena *arena, Plans plans, int blocks,
                          bool (*holds)(Arena *, const Plan *, int)) {
  FOR_EACH (plan, plans)
    if (!holds(arena, *plan, blocks)) return false;
  return true;
}

static void share_out_registers(const PassRun *run, Plans served, int blocks) {
  Arena *arena = run->arena;
  while (blocks > 1 && !holds_for_all(arena, served, blocks, has_registers) &&
         !holds_for_all(arena, served, blocks, needs_no_budgets))
    blocks--;
  bool has_budgets = blocks == 1 || holds_for_all(arena, served, blocks, has_registers);
  int limit = MAX_REGISTERS_PER_THREAD;
  FOR_EACH (plan, served) {
    if (has_budgets) (*plan)->producer_registers = share_of_producer(run, *plan, blocks);
    limit = MIN(limit, has_budgets ? launch_registers(blocks * block_warps(*plan))
                                   : registers_without_budgets(*plan, blocks));
  }
  if (blocks > 1 && !exists(op_attr(run->module, MAX_REGISTERS_ATTRIBUTE)))
    op_set_attr(run->module, MAX_REGISTERS_ATTRIBUTE, attr_i32(run->context, limit));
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
