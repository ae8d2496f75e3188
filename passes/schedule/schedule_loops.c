// The one place that decides what a loop runs when. schedule.h shows what it writes.
//
// 1. For each loop that multiplies, asks for stages or is a recurrence, find the loads that may run
//    ahead. Where only run-time values decide that, test them (arrays_apart.h).
// 2. Choose those to copy through a ring, and fit all the rings in shared memory.
// 3. Run other loads ahead in the registers that are left.
// 4. Write the stages, and then the order and the partitions.
//
// Each step is taken for all loops before the next, so the module is not analysed anew for each.
#include "analysis/flow.h"
#include "analysis/rare_paths.h"
#include "analysis/trip_count.h"
#include "dialects/hints.h"
#include "dialects/tt/scaled_dot.h"
#include "passes/list.h"
#include "passes/schedule/arrays_apart.h"
#include "passes/schedule/multiplier.h"
#include "passes/schedule/plan.h"
#include "passes/schedule/recurrence.h"
#include "passes/schedule/spread_loads.h"
#include "utils/bits.h"

// Only scf ops lie between the loop and its function: it is not in a combiner, say.
static bool is_kernel_loop(Op op, Op module) {
  if (op_kind(op) != OP_SCF_FOR) return false;
  Op parent = op_parent(op);
  while (is_structured_control(parent)) parent = op_parent(parent);
  return op_kind(parent) == OP_TT_FUNC && same(op_parent(parent), module);
}

static bool is_nearest_loop_of_dot(Arena *arena, Op loop) {
  Ops ops = ops_under(arena, loop);
  FOR_EACH (op, ops)
    if (is_dot(*op) && same(enclosing_op(*op, OP_SCF_FOR), loop)) return true;
  return false;
}

// Null if the loop is not one to pipeline.
static Plan *start_plan(const PassRun *run, const ProducerLimits *limits, Op loop) {
  Attr asked = op_attr(loop, STAGES_ATTRIBUTE);
  int64_t stages = MIN(attr_int_or(asked, run->num_stages), MAX_SLOTS);
  bool has_dot = is_nearest_loop_of_dot(run->arena, loop);
  if (has_dot && asks_for_producer(run, limits, loop)) stages = MAX(stages, 2);
  uint64_t trips;
  if (constant_trip_count(loop, &trips) && trips < MAX_SLOTS) stages = MIN(stages, (int64_t)trips);
  bool is_unasked = !attr_is_int(asked) && !has_dot;
  if (stages < 2 || (is_unasked && !is_recurrence(run->arena, loop))) return NULL;
  Plan *plan = NEW(run->arena, Plan, 1);
  *plan = (Plan){loop, is_unasked ? 2 : (int)stages, is_unasked, .limits = *limits};
  return plan;
}

// Inner loops come first.
static Plans start_plans(const PassRun *run) {
  Ops ops = ops_under_children_first(run->arena, run->module);
  ProducerLimits limits = producer_limits(run);
  Plans plans = {0};
  FOR_EACH (op, ops) {
    Plan *plan = is_kernel_loop(*op, run->module) && !is_scheduled(*op)
                     ? start_plan(run, &limits, *op)
                     : NULL;
    if (plan && pass_allows_rewrite(run, *op)) PUSH(run->arena, plans, plan);
  }
  return plans;
}

// Holds until the module changes.
typedef struct Analyses {
  GlobalMemory *memory;
  const Alignments *alignments;
} Analyses;

static Analyses choose_all_loads(const PassRun *run, Plans plans) {
  Arena *arena = run->arena;
  Analyses known = {global_memory_of(arena, run->module), analyze_alignments(arena, run->module)};
  FOR_EACH (each, plans) {
    Plan *plan = *each,
         blank = {plan->loop, plan->stages, plan->is_recurrence, .limits = plan->limits};
    *plan = blank;
    choose_loads(known.memory, plan,
                 plan->is_recurrence || attr_is_int(op_attr(plan->loop, STAGES_ATTRIBUTE)));
    if (!plan->is_recurrence) continue;
    Ops ahead = {0};
    FOR_EACH (load, plan->loads) PUSH(arena, ahead, *load);
    FOR_EACH (load, plan->held) PUSH(arena, ahead, *load);
    if (!pays_to_prefetch(arena, known.alignments, plan->loop, ahead)) *plan = blank;
  }
  return known;
}

static bool holds_loop(Arena *arena, Op loop) {
  Ops ops = ops_under(arena, loop);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_SCF_FOR) return true;
  return false;
}

// Only innermost loops get a second version, or a nest would double at each level. Adds the plans
// for those, and returns whether there were any.
static bool guard_loops(const PassRun *run, GlobalMemory *memory, Plans *plans) {
  Values tests = values_new(run->arena, plans->count);
  for (int i = 0; i < plans->count; i++) {
    const Plan *plan = plans->at[i];
    if (!plan->held.count || runs_rarely(plan->loop) || holds_loop(run->arena, plan->loop))
      continue;
    Hazards hazards = planned_hazards(memory, plan);
    tests.at[i] = build_array_test(&hazards, plan->held);
  }
  Plans all = {0};
  bool has_changed = false;
  for (int i = 0; i < plans->count; i++) {
    Plan *plan = plans->at[i];
    PUSH(run->arena, all, plan);
    if (!exists(tests.at[i])) continue;
    has_changed = true;
    Plan *careful =
        start_plan(run, &plan->limits, guard_loop(run->arena, plan->loop, tests.at[i], plan->held));
    if (careful) PUSH(run->arena, all, careful);
    if (run->remarks)
      report(op_loc(plan->loop), SEVERITY_REMARK,
             "this loop is pipelined where a test shows that its stores miss what it loads");
  }
  *plans = all;
  return has_changed;
}

static Plans plans_with_loads(const PassRun *run, Plans plans) {
  Plans kept = {0};
  FOR_EACH (plan, plans) {
    if ((*plan)->obstacle && run->remarks && !runs_rarely((*plan)->loop))
      report(op_loc((*plan)->loop), SEVERITY_REMARK, "this loop is %s pipelined: %s",
             (*plan)->loads.count ? "only partly" : "not", (*plan)->obstacle);
    if ((*plan)->loads.count) PUSH(run->arena, kept, *plan);
  }
  return kept;
}

static bool can_flatten(const PassRun *run, GlobalMemory *memory, const Plan *plan) {
  Op outer = op_parent(plan->loop);
  if (!plan->copies.count || op_kind(outer) != OP_SCF_FOR ||
      !exists(op_attr(outer, FLATTEN_ATTRIBUTE)))
    return false;
  LoopSlice copied = copied_slice(run->arena, plan);
  const char *obstacle = obstacle_to_flattening(memory, &copied);
  if (obstacle && run->remarks)
    report(op_loc(outer), SEVERITY_REMARK, "this loop is not flattened: %s", obstacle);
  return !obstacle;
}

// The loads that open the runs of the flattened loops in this one cannot wait in a ring.
static LoopSlice opening_loads(Arena *arena, Op loop, const Map *plan_of) {
  LoopSlice kept = slice_new(arena, loop);
  FOR_OPS (op, kept.body) {
    const Plan *inner = map_get(plan_of, op.ptr);
    if (!inner || !inner->is_flattened) continue;
    LoopSlice copied = copied_slice(arena, inner), inputs = opening_inputs(arena, &copied);
    Ops ops = slice_ops(&inputs);
    FOR_EACH (input, ops) slice_add_op(&kept, *input);
  }
  return kept;
}

// Returns the plans less those of loops around one with a producer, which keep their order.
static Plans plan_copies(const PassRun *run, GlobalMemory *memory, const Alignments *alignments,
                         Plans plans) {
  Map plan_of = {.arena = run->arena}, around_producers = {.arena = run->arena};
  Plans planned = {0};
  int producers = 0;
  FOR_EACH (plan, plans) {
    if (set_has(&around_producers, (*plan)->loop.ptr)) continue;
    LoopSlice kept = opening_loads(run->arena, (*plan)->loop, &plan_of);
    if (!(*plan)->is_recurrence) choose_copies(run, alignments, *plan, &kept);
    (*plan)->is_flattened = can_flatten(run, memory, *plan);
    (*plan)->limits.forks_left -= producers;
    choose_producer(run, memory, *plan);
    (*plan)->registers_to_load = registers_to_load(run->arena, alignments, *plan);
    producers += (*plan)->producer_warps > 0;
    map_put(&plan_of, (*plan)->loop.ptr, *plan);
    PUSH(run->arena, planned, *plan);
    for (Op op = (*plan)->loop; (*plan)->producer_warps && exists(op); op = op_parent(op))
      set_add(&around_producers, op.ptr);
  }
  settle_producers(run, memory, planned, fit_slots(run, planned));
  return planned;
}

static void remark_on(const Plan *plan) {
  if (plan->is_flattened)
    report(op_loc(op_parent(plan->loop)), SEVERITY_REMARK,
           "each iteration starts the loads of the next");
  if (plan->producer_warps)
    report(op_loc(plan->loop), SEVERITY_REMARK, "a producer of %d more warp%s fills its slots",
           plan->producer_warps, plan->producer_warps > 1 ? "s" : "");
  FOR_EACH (copy, plan->copies)
    if (copy->carrier == BY_PRODUCER)
      report(op_loc(copy->load), SEVERITY_REMARK, "computed by the producer in %d stages",
             plan->stages);
    else if (copy->carrier == BY_TMA)
      report(op_loc(copy->load), SEVERITY_REMARK, "pipelined by TMA in %d stages", plan->stages);
    else
      report(op_loc(copy->load), SEVERITY_REMARK,
             "pipelined through shared memory in %d stages, %d elements a copy", plan->stages,
             copy->width);
  for (int lead = 1; lead <= plan->deepest; lead++)
    FOR_EACH (load, plan->layers[lead].loads)
      report(op_loc(*load), SEVERITY_REMARK, "pipelined through registers in 2 stages");
}

static bool schedule_loops(PassRun *run) {
  Plans plans = start_plans(run);
  op_set_attr(run->module, DECIDED_ATTRIBUTE, attr_unit(run->context));
  if (!plans.count) return true;
  Analyses known = choose_all_loads(run, plans);
  bool has_changed = guard_loops(run, known.memory, &plans);
  FOR_EACH (plan, plans) has_changed |= spread_small_loads(run, known.alignments, *plan);
  if (has_changed) known = choose_all_loads(run, plans);
  plans = plan_copies(run, known.memory, known.alignments, plans_with_loads(run, plans));
  FOR_EACH (plan, plans) {
    plan_layers(run->arena, known.alignments, *plan);
    if (run->remarks) remark_on(*plan);
  }
  FOR_EACH (plan, plans)
    if ((*plan)->deepest) write_order(run, *plan, write_stages(run->arena, *plan));
  choose_multiplied_dots(run);
  return true;
}

const Pass schedule_loops_pass = {
    .flag = "schedule-loops",
    .summary = "Decide what each loop runs ahead, and in which order",
    .description =
        "Applies to each `scf.for` that holds a dot or has `tt.num_stages`, and writes a stage, an "
        "order and a partition on each op of its body. From sm_80 on, tiles pass through rings of "
        "`num-stages` slots of shared memory, or fewer with a warning if those do not fit. Other "
        "loads run one iteration ahead in registers, as do those of a loop that reduces, or that "
        "stores and carries floats. No load passes a store that may write what it "
        "reads. On sm_90a it also places the waits for dots, and has the warps take turns where "
        "that costs less. Leaving `--pipeline` out of `tt-compile` leaves this pass out too.",
    .uses = USES_TARGET | USES_NUM_STAGES | USES_REMARKS | USES_ANY_WARPS,
    .run = schedule_loops,
};

static bool pipeline(PassRun *run) {
  bool is_decided = exists(op_attr(run->module, DECIDED_ATTRIBUTE));
  return (is_decided || schedule_loops(run)) && pass_call(run, &expand_schedule_pass);
}

const Pass pipeline_pass = {
    .flag = "pipeline",
    .summary = "Load the tiles of later iterations while a loop computes",
    .description = "Does what `--schedule-loops` does, unless that has been done, and then what "
                   "`--expand-schedule` does.",
    .uses = USES_TARGET | USES_NUM_STAGES | USES_REMARKS | USES_ANY_WARPS,
    .run = pipeline,
};
