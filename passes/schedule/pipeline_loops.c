// Runs the loads of later iterations while this one computes. For each loop, innermost first:
//
// 1. See that it multiplies or asks for stages, and that nothing in it forbids early loads.
// 2. Turn the loads that suit into asynchronous copies, with as many stages as fit. If the loop
//    around has tt.flatten, start its next iteration's first copies as soon as this loop ends.
// 3. Run the others one iteration ahead in registers. Loads that give addresses have moved ahead
//    with their users, so repeating this step puts each one an iteration before its user.
#include "analysis/flow.h"
#include "analysis/global_memory.h"
#include "dialects/ops.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "passes/schedule/pipeline_schedule.h"
#include "passes/ttir/loops.h"
#include "utils/bits.h"

#define STAGES_ATTRIBUTE "tt.num_stages"
#define FLATTEN_ATTRIBUTE "tt.flatten"

// Each stage adds a copy of the address computation, and deeper pipelines hide no more latency.
enum { MAX_STAGES = 16, MAX_REGISTER_ROUNDS = 3 };

static bool multiplies(Op loop, Ops ops) {
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TT_DOT && same(enclosing_op(*op, OP_SCF_FOR), loop)) return true;
  return false;
}

typedef struct Choice {
  Ops loads;
  const char *obstacle; // Why some load, or every one, must stay where it is; null if none must.
} Choice;

// Where a load may rely on a store, only the kernel's author can say that it does not.
static Choice choose_loads(Arena *arena, Op loop, bool is_asked) {
  Ops candidates = loads_to_run_ahead(arena, loop, is_asked), ops = ops_under(arena, loop);
  if (!candidates.count)
    return (Choice){.obstacle = "it has no load whose address can be computed early"};
  FOR_EACH (op, ops)
    if (orders_loads(*op))
      return (Choice){.obstacle = arena_format(arena, "no load may pass its %s", op_name(*op))};
  if (is_asked) return (Choice){candidates};
  Choice choice = {0};
  FOR_EACH (load, candidates) {
    LoopSlice ahead = slice_new(arena, loop);
    slice_add_op(&ahead, *load);
    Op writer = writer_seen_by(ops, slice_ops(&ahead), PARAMETERS_MAY_ALIAS);
    if (!exists(writer)) PUSH(arena, choice.loads, *load);
    else
      choice.obstacle =
          arena_format(arena,
                       "its %s may write what a later iteration loads; if it does not, give the "
                       "loop num_stages of its own, as in tl.range(..., num_stages=3)",
                       op_name(writer));
  }
  return choice;
}

static void remark_on(const PassRun *run, const Schedule *schedule) {
  if (!run->remarks) return;
  FOR_EACH (fetch, schedule->fetches)
    if (op_kind(fetch->load) == OP_TT_DESCRIPTOR_LOAD)
      report(op_loc(fetch->load), SEVERITY_REMARK, "pipelined by TMA in %d stages",
             schedule->stages);
    else if (schedule->route == ROUTE_SHARED)
      report(op_loc(fetch->load), SEVERITY_REMARK,
             "pipelined through shared memory in %d stages, %d elements a copy", schedule->stages,
             fetch->width);
    else report(op_loc(fetch->load), SEVERITY_REMARK, "pipelined through registers in 2 stages");
}

static bool apply(const PassRun *run, Schedule schedule, Op *loop) {
  if (!schedule.fetches.count) return false;
  remark_on(run, &schedule);
  *loop = expand_schedule(run->arena, &schedule);
  return true;
}

static void flatten(const PassRun *run, Schedule *schedule) {
  Op outer = op_parent(schedule->loop);
  if (!schedule->fetches.count || op_kind(outer) != OP_SCF_FOR ||
      !exists(op_attr(outer, FLATTEN_ATTRIBUTE)))
    return;
  const char *obstacle = schedule_across_runs(run, schedule, outer);
  if (!run->remarks) return;
  if (obstacle) report(op_loc(outer), SEVERITY_REMARK, "this loop is not flattened: %s", obstacle);
  else report(op_loc(outer), SEVERITY_REMARK, "each iteration starts the loads of the next");
}

static bool pipeline_loop(const PassRun *run, Op *loop) {
  Arena *arena = run->arena;
  Attr asked = op_attr(*loop, STAGES_ATTRIBUTE);
  bool is_asked = attr_is_int(asked);
  int64_t stages = MIN(attr_int_or(asked, run->num_stages), MAX_STAGES);
  uint64_t trips;
  if (constant_trip_count(*loop, &trips) && trips < MAX_STAGES)
    stages = MIN(stages, (int64_t)trips);
  Ops ops = ops_under(arena, *loop);
  if (stages < 2 || !(is_asked || multiplies(*loop, ops))) return false;

  Choice choice = choose_loads(arena, *loop, is_asked);
  if (choice.obstacle && run->remarks)
    report(op_loc(*loop), SEVERITY_REMARK, "this loop is %s pipelined: %s",
           choice.loads.count ? "only partly" : "not", choice.obstacle);
  if (!choice.loads.count) return false;

  Schedule copies = schedule_copies(run, *loop, choice.loads, (int)stages);
  flatten(run, &copies);
  bool changed = apply(run, copies, loop);
  for (int round = 0; round < MAX_REGISTER_ROUNDS; round++) {
    Ops loads = choose_loads(arena, *loop, is_asked).loads;
    if (!apply(run, schedule_registers(run, *loop, loads), loop)) break;
    changed = true;
  }
  return changed;
}

// Only scf ops lie between the loop and its function: it is not in a combiner, say.
static bool is_kernel_loop(Op op, Op module) {
  if (op_kind(op) != OP_SCF_FOR) return false;
  Op parent = op_parent(op);
  while (is_structured_control(parent)) parent = op_parent(parent);
  return op_kind(parent) == OP_TT_FUNC && same(op_parent(parent), module);
}

static bool pipeline_loops(PassRun *run) {
  Ops ops = ops_under_children_first(run->arena, run->module), loops = {0};
  FOR_EACH (op, ops)
    if (is_kernel_loop(*op, run->module)) PUSH(run->arena, loops, *op);
  bool changed = false;
  FOR_EACH (loop, loops) {
    // Each loop analyses the whole module afresh, so that must not pile up.
    PassRun own = *run;
    own.arena = &(Arena){0};
    int outer = (int)(loop - loops.at);
    while (outer < loops.count && !same(loops.at[outer], op_parent(*loop))) outer++;
    changed |= pass_allows_rewrite(run, *loop) && pipeline_loop(&own, loop);
    arena_free(own.arena);
    // Flattening may have replaced it.
    if (outer < loops.count) loops.at[outer] = op_parent(*loop);
  }
  if (changed) erase_dead_ops(run->arena, run->module);
  return true;
}

const Pass pipeline_pass = {
    .flag = "pipeline",
    .summary = "Load the tiles of later iterations while a loop computes",
    .description =
        "Applies to each `scf.for` that holds a dot or has `tt.num_stages`. From sm_80 on, tiles "
        "are copied asynchronously into `num-stages` slots of shared memory, or fewer with a "
        "warning if those do not fit. Other loads, and all loads before sm_80, run one iteration "
        "ahead in registers. A load that may rely on one of the loop's stores runs ahead only "
        "under "
        "`tt.num_stages`. Loads through tensor maps use TMA, with an mbarrier for each slot. In a "
        "loop with `tt.flatten`, an inner loop's first copies start as its previous run ends.",
    .uses = USES_TARGET | USES_NUM_STAGES | USES_REMARKS,
    .run = pipeline_loops,
};
