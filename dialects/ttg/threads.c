// With 4 default warps, and partitions of 1, 4 and 2 warps that ask for 24, 232 and 40 registers:
//
//   warps      0-3       4-7          8-9          10           11
//   run        default   partition 1  partition 2  partition 0  nothing
//   registers  232       232          40           40           40
//
// The block starts with 168 registers for each thread, and the default warps get what is left.
#include "dialects/ttg/threads.h"

#include "dialects/ops.h"
#include "utils/bits.h"

// What setmaxnreg takes.
enum { LEAST_BUDGET = 24, GREATEST_BUDGET = 256 };

Threads default_threads(Op op) {
  Op module = op_kind(op) == OP_BUILTIN_MODULE ? op : enclosing_op(op, OP_BUILTIN_MODULE);
  return (Threads){0, (int)attr_int_or(op_attr(module, "ttg.num-warps"), 0), DEFAULT_BARRIER};
}

// The first warp and the barrier.
static const char PLACE[] = "ttg.partition-place";

Threads function_threads(Op function) {
  Attr place = op_attr(function, PLACE);
  if (!exists(place)) return default_threads(function);
  return (Threads){(int)attr_int_item(place, 0),
                   (int)attr_int_or(op_attr(function, "ttg.num-warps"), 1),
                   (int)attr_int_item(place, 1)};
}

void set_function_threads(Op function, Threads threads) {
  Context context = op_context(function);
  op_set_attr(function, PLACE,
              attr_i32_array(context, (int32_t[]){threads.first_warp, threads.barrier}, 2));
  op_set_attr(function, "ttg.num-warps", attr_i32(context, threads.warps));
}

int concurrent_region_count(Op op) {
  if (op_kind(op) != OP_TTG_WARP_SPECIALIZE) return 0;
  return 1 + attr_length(ttg_warp_specialize_partition_num_warps(op));
}

Region concurrent_region(Op op, int index) {
  return index ? op_region(first_op(op_body(op, 1)), index - 1) : op_region(op, 0);
}

// Larger partitions go first, which keeps each within one warp group or on whole ones.
Threads concurrent_threads(Op op, int index) {
  Threads threads = default_threads(op);
  if (index == 0) return threads;
  Attr sizes = ttg_warp_specialize_partition_num_warps(op);
  int own = index - 1;
  int64_t warps = attr_int_item(sizes, own), before = 0, largest = 1;
  for (int other = 0; other < attr_length(sizes); other++) {
    int64_t size = attr_int_item(sizes, other);
    if (size > warps || (size == warps && other < own)) before += size;
    largest = MAX(largest, size);
  }
  int64_t first = round_up(threads.warps, MIN(largest, WARP_GROUP_WARPS)) + before;
  return (Threads){(int)first, (int)warps, FIRST_PARTITION_BARRIER + own};
}

Ops forks_under(Arena *arena, Op root) {
  Ops ops = ops_under(arena, root), forks = {0};
  FOR_EACH (op, ops)
    if (concurrent_region_count(*op)) PUSH(arena, forks, *op);
  return forks;
}

int fork_limit(Op op) { return default_threads(op).warps * WARP_SIZE; }

static int warps_needed(Op fork) {
  int needed = 0;
  for (int i = 0; i < concurrent_region_count(fork); i++) {
    Threads threads = concurrent_threads(fork, i);
    needed = MAX(needed, threads.first_warp + threads.warps);
  }
  return needed;
}

// The most that any partition in the warp's group asks for.
static int worker_registers(Op fork, int warp) {
  int64_t most = LEAST_BUDGET;
  int group = warp - warp % WARP_GROUP_WARPS;
  for (int i = 1; i < concurrent_region_count(fork); i++) {
    Threads threads = concurrent_threads(fork, i);
    if (threads.first_warp < group + WARP_GROUP_WARPS && group < threads.first_warp + threads.warps)
      most = MAX(most, attr_int_item(op_attr(fork, "requestedRegisters"), i - 1));
  }
  return (int)MIN(round_up(most, REGISTER_STEP), GREATEST_BUDGET);
}

static int whole_steps(int64_t registers) {
  return (int)MIN(registers / REGISTER_STEP * REGISTER_STEP, GREATEST_BUDGET);
}

int launch_registers(int warps) { return whole_steps(REGISTERS_PER_BLOCK / WARP_SIZE / warps); }

int fork_registers(const BlockPlan *plan, Op fork, int warp) {
  int own = default_threads(fork).warps, left = plan->launch_registers * plan->warps;
  if (warp >= own) return worker_registers(fork, warp);
  for (int worker = own; worker < plan->warps; worker++) left -= worker_registers(fork, worker);
  return whole_steps(left / own);
}

// False where budgets would gain nothing, or the requests leave the default warps too few.
static bool plan_budgets(Op module, Ops forks, BlockPlan *plan) {
  int own = default_threads(module).warps;
  plan->warps = (int)round_up(plan->warps, WARP_GROUP_WARPS);
  if (own < 1 || plan->warps <= own || own % WARP_GROUP_WARPS) return false;
  int64_t limit = attr_int_or(op_attr(module, MAX_REGISTERS_ATTRIBUTE), GREATEST_BUDGET);
  plan->launch_registers = MIN(whole_steps(limit), launch_registers(plan->warps));
  if (plan->launch_registers < LEAST_BUDGET || plan->launch_registers == GREATEST_BUDGET)
    return false;
  plan->idle_registers = LEAST_BUDGET;
  plan->default_registers = whole_steps(
      (plan->launch_registers * plan->warps - LEAST_BUDGET * (plan->warps - own)) / own);
  FOR_EACH (fork, forks)
    if (!exists(op_attr(*fork, "requestedRegisters")) ||
        fork_registers(plan, *fork, 0) < LEAST_BUDGET)
      return false;
  return true;
}

BlockPlan plan_block(Op module, const Target *target) {
  Arena arena = {0};
  Ops forks = forks_under(&arena, module);
  BlockPlan plain = {default_threads(module).warps};
  FOR_EACH (fork, forks) plain.warps = MAX(plain.warps, warps_needed(*fork));
  BlockPlan budgeted = plain;
  bool has_budgets =
      target_has(target, FEATURE_REGISTER_BUDGETS) && plan_budgets(module, forks, &budgeted);
  arena_free(&arena);
  return has_budgets ? budgeted : plain;
}
