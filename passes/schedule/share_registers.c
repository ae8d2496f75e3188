// How a block's registers are shared out between a producer and the consumers.
#include "analysis/pressure.h"
#include "dialects/tt/scaled_dot.h"
#include "dialects/ttg/dot.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "dialects/ttg/threads.h"
#include "passes/schedule/plan.h"
#include "utils/bits.h"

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
int fewest_launch_registers(const PassRun *run) {
  int fewest = 0;
  Ops ops = ops_under(run->arena, run->module);
  FOR_EACH (op, ops)
    if (is_dot(*op) && encoding_fields(encoding_of(result_type(*op, 0))).version == UNIT_WARP_GROUP)
      fewest = MAX(fewest, wgmma_columns(*op) / 2 + BESIDE_WGMMA_SUMS);
  return fewest;
}

static int64_t consumers_peak(Arena *arena, const Plan *plan) {
  return peak_registers(arena, plan->loop) + plan->registers_to_load;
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

bool has_registers_for_producer(Arena *arena, const Plan *plan, int blocks) {
  return blocks * block_warps(plan) <= MAX_RESIDENT_WARPS &&
         launch_registers(blocks * block_warps(plan)) >= plan->limits.fewest_registers &&
         registers_left(plan, blocks, consumers_peak(arena, plan) + CONSUMER_EXTRA) >=
             least_registers(plan->producer_warps);
}

// A producer with more than scalars to compute gets what the consumers can spare. They need more
// for a dot that runs on beside the next. So they do for an epilogue or for operands that they
// compute, unless the producer computes tiles and would spill in every iteration.
static int share_of_producer(const PassRun *run, const Plan *plan, int blocks) {
  Arena *arena = run->arena;
  int dots = 0;
  FOR_OPS (op, op_body(plan->loop, 0)) dots += is_dot(op);
  bool is_busy = dots > 1 || (!computes_any(plan->copies) &&
                              (plan->is_flattened || computes_operands(run, plan->loop)));
  int64_t ample = consumers_peak(arena, plan) + (is_busy ? 2 : 1) * CONSUMER_EXTRA;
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
  int64_t peak = consumers_peak(arena, plan) + BESIDE_WGMMA_SUMS;
  return registers_without_budgets(plan, blocks) >= MAX(plan->limits.fewest_registers, peak);
}

static bool holds_for_all(Arena *arena, Plans plans, int blocks,
                          bool (*holds)(Arena *, const Plan *, int)) {
  FOR_EACH (plan, plans)
    if (!holds(arena, *plan, blocks)) return false;
  return true;
}

bool fits_with_producer(Arena *arena, const Plan *plan, int blocks) {
  return has_registers_for_producer(arena, plan, blocks) || needs_no_budgets(arena, plan, blocks);
}

void share_out_registers(const PassRun *run, Plans served, int blocks) {
  Arena *arena = run->arena;
  while (blocks > 1 && !holds_for_all(arena, served, blocks, has_registers_for_producer) &&
         !holds_for_all(arena, served, blocks, needs_no_budgets))
    blocks--;
  bool has_budgets =
      blocks == 1 || holds_for_all(arena, served, blocks, has_registers_for_producer);
  int limit = MAX_REGISTERS_PER_THREAD;
  FOR_EACH (plan, served) {
    if (has_budgets) (*plan)->producer_registers = share_of_producer(run, *plan, blocks);
    limit = MIN(limit, has_budgets ? launch_registers(blocks * block_warps(*plan))
                                   : registers_without_budgets(*plan, blocks));
  }
  if (blocks > 1 && !exists(op_attr(run->module, MAX_REGISTERS_ATTRIBUTE)))
    op_set_attr(run->module, MAX_REGISTERS_ATTRIBUTE, attr_i32(run->context, limit));
}
