// A thread has at most 255 registers, so four warps can use only half of a multiprocessor's. A
// kernel whose tensors do not fit would spill most of them at every step, and gets more warps:
//
//   128x256 sums of f32 on 4 warps: 256 registers each     ->     on 8 warps: 128 each
//
// A loop of dots gets the four warps that wgmma needs, if each dot has rows for them. So it does
// without tensor cores.
//
// Threads with next to nothing to do repeat the same scalar work and keep other blocks out, so such
// a kernel gets fewer:
//
//   256 elements on 8 warps: 1 each                        ->     on 2 warps: 4 each
#include "analysis/alignment.h"
#include "analysis/pressure.h"
#include "analysis/thread_count.h"
#include "dialects/tt/scaled_dot.h"
#include "dialects/ttg/dot.h"
#include "dialects/ttg/module.h"
#include "dialects/ttg/threads.h"
#include "dialects/types.h"
#include "ir/rewrite.h"
#include "passes/layout/default_layouts.h"
#include "passes/layout/layout_graph.h"
#include "passes/list.h"
#include "utils/bits.h"

// With this many, the registers are all given out.
enum { MOST_WARPS = REGISTERS_PER_BLOCK / WARP_SIZE / (MAX_REGISTERS_PER_THREAD + 1) };

// TUNING: from 254 kernels of seven libraries, each timed on an H200 with twice its warps. The peak
// is an overestimate before layouts are chosen, but fewer than four warps seldom lose by more.
enum { CROWDED_BY_HELD = 192, CROWDED_BY_PEAK = 448, CROWDED_BY_PEAK_OF_FEW_WARPS = 240 };

// TUNING: on an H100, 15 of 16 kernels with so many such sums in each thread gained by more
// warps, 1.9 times on average. With half as many, large grids lost up to 27%.
enum { CROWDED_WITHOUT_TENSOR_CORES = 64 };

// A multiprocessor holds no more blocks for having one warp in each.
enum { FEWEST_WARPS = 2 };

// TUNING: elements for each thread. On an H200, 42 kernels of seven libraries within these limits
// gained 1.22 times, and none lost more than 2%. Those with twice as many gained nothing on
// average.
enum { IDLE_BY_ACCESS = 2, IDLE_BY_TENSOR = 8, IDLE_IN_LARGE_BLOCK = 4 };
// TUNING: from one pooling kernel, which was 1.3 times slower for holding all its loads twice over.
enum { IDLE_BY_ALL_ACCESSES = 40 };

// In registers of each thread.
typedef struct Need {
  int64_t held; // By what one loop carries, or by one dot's result. No order of ops lessens it.
  int64_t multiplying; // By what a loop carries and a new product in it, together.
  int64_t by_threads;  // By the result of a dot without tensor cores.
  int64_t peak;
  bool multiplies;
} Need;

static int64_t held_by(Op op) {
  if (is_dot(op)) return registers_for(result_type(op, 0));
  int64_t held = 0;
  for (int i = 0; op_kind(op) == OP_SCF_FOR && i < result_count(op); i++) {
    Type type = result_type(op, i);
    if (is_tensor(type) && scalar_is_float(scalar_of(type))) held += registers_for(type);
  }
  return held;
}

// As attention's scores are beside its sums.
static int64_t held_during(Op dot) {
  Op loop = op_parent(dot);
  if (op_kind(loop) != OP_SCF_FOR || !is_zero_constant(before_conversions(dot_addend(dot))))
    return 0;
  return held_by(loop) + held_by(dot);
}

static bool runs_on_threads(Op dot, const Target *target) {
  return op_kind(dot) == OP_TT_DOT &&
         best_multiply_row(target, dot_product(dot))->unit == UNIT_THREAD;
}

static Need estimate_need(const PassRun *run, int warps) {
  Op trial = mlirOperationClone(run->module);
  Ops ops = ops_under(run->arena, trial);
  Team team = {warps, run->num_ctas};
  module_set_threads(trial, team);
  give_default_layouts(run->arena, ops, team);
  Need need = {.peak = peak_registers(run->arena, trial)};
  FOR_EACH (op, ops) {
    need.held = MAX(need.held, held_by(*op));
    if (!is_dot(*op)) continue;
    need.multiplies = true;
    if (runs_on_threads(*op, run->target)) need.by_threads = MAX(need.by_threads, held_by(*op));
    need.multiplying = MAX(need.multiplying, held_during(*op));
  }
  mlirOperationDestroy(trial);
  return need;
}

static bool is_crowded(Need need, int warps) {
  bool has_few = need.multiplies && warps < WARP_GROUP_WARPS;
  return need.held >= CROWDED_BY_HELD || need.by_threads >= CROWDED_WITHOUT_TENSOR_CORES ||
         need.multiplying > MAX_REGISTERS_PER_THREAD ||
         need.peak >= (has_few ? CROWDED_BY_PEAK_OF_FEW_WARPS : CROWDED_BY_PEAK);
}

// Tensor memory holds the sums of dots, and layouts that exist already settle the number.
static bool is_open_to_choice(const PassRun *run) {
  Ops ops = ops_under(run->arena, run->module);
  FOR_EACH (op, ops)
    if (exists(encoding_of(result_type(*op, 0))) ||
        (is_dot(*op) && target_has(run->target, FEATURE_TENSOR_MEMORY)))
      return false;
  return can_add_threads(run->arena, run->module);
}

static bool suits_a_group(Op dot, const Target *target) {
  Type result = result_type(dot, 0);
  return op_kind(dot) == OP_TT_DOT && rank_of(result) == 2 && dim_size(result, 0) >= GROUP_ROWS &&
         (multiply_row(target, UNIT_WARP_GROUP, dot_product(dot)) || runs_on_threads(dot, target));
}

// TUNING: on an H100, 70 such kernels with two warps gained 1.3 times from four, and none lost
// more than 9%. Those with fewer rows lost about as often as they gained.
static bool wants_a_group(const PassRun *run) {
  if (run->num_ctas > 1) return false;
  bool repeats = false;
  Ops ops = ops_under(run->arena, run->module);
  FOR_EACH (op, ops) {
    if (!is_dot(*op)) continue;
    if (!suits_a_group(*op, run->target)) return false;
    repeats |= exists(enclosing_op(*op, OP_SCF_FOR));
  }
  return repeats;
}

static int enough_warps(const PassRun *run, int warps) {
  if (warps >= MOST_WARPS) return warps;
  for (Need need = estimate_need(run, warps); warps < MOST_WARPS && is_crowded(need, warps);
       warps *= 2) {
    Need wider = estimate_need(run, 2 * warps);
    if (wider.peak >= need.peak) break; // The new threads would only hold copies.
    need = wider;
  }
  return warps;
}

// In elements.
typedef struct Workload {
  int64_t widest_access, largest_tensor, accessed;
  bool multiplies, carries;
} Workload;

static Workload work_in(Arena *arena, Op module) {
  Workload work = {0};
  Ops ops = ops_under(arena, module);
  FOR_EACH (op, ops) {
    OpKind kind = op_kind(*op);
    work.multiplies |= is_dot(*op);
    work.carries |= kind == OP_SCF_WHILE || (kind == OP_SCF_FOR && result_count(*op));
    for (int i = 0; i < operand_count(*op); i++)
      if (is_tensor(operand_type(*op, i)))
        work.largest_tensor = MAX(work.largest_tensor, element_count(operand_type(*op, i)));
    Type first = operand_type(*op, 0);
    if (is_tensor_access(*op)) work.accessed += element_count(first);
    if (is_tensor_access(*op) || is_tensordesc(first))
      work.widest_access =
          MAX(work.widest_access,
              element_count(is_tensordesc(first) ? tensordesc_block(first) : first));
  }
  return work;
}

// A loop that carries values may be one of a few long programs, whose warps hide its latency.
static bool is_idle(Workload work, int warps) {
  int64_t threads = (int64_t)warps * WARP_SIZE;
  // The upper half would only repeat the lower, and hold it up at each barrier.
  if (!work.multiplies && warps > 1 && 2 * work.largest_tensor <= threads) return true;
  if (work.carries || warps <= (work.multiplies ? WARP_GROUP_WARPS : FEWEST_WARPS)) return false;
  if (warps > MOST_WARPS && work.largest_tensor <= IDLE_IN_LARGE_BLOCK * threads) return true;
  if (work.accessed > IDLE_BY_ALL_ACCESSES * threads) return false;
  return work.widest_access <= IDLE_BY_ACCESS * threads &&
         work.largest_tensor <= IDLE_BY_TENSOR * threads;
}

static int busy_warps(const PassRun *run, int warps) {
  Workload work = work_in(run->arena, run->module);
  while (run->num_ctas <= 1 && is_idle(work, warps)) warps /= 2;
  return warps;
}

static bool choose_warps(PassRun *run) {
  if (!run->any_warps || !is_open_to_choice(run)) return true;
  int warps = enough_warps(run, run->num_warps);
  const char *lack = "registers for its tensors";
  if (warps < WARP_GROUP_WARPS && wants_a_group(run)) {
    warps = WARP_GROUP_WARPS;
    lack = "the room for its dots";
  } else if (warps == run->num_warps) {
    warps = busy_warps(run, warps);
    lack = "enough to do";
  }
  if (warps == run->num_warps || !pass_allows_rewrite(run, run->module)) return true;
  op_set_attr(run->module, CHOSEN_WARPS_ATTRIBUTE, attr_i32(run->context, warps));
  if (run->remarks)
    report(op_loc(first_op(op_body(run->module, 0))), SEVERITY_REMARK,
           "runs on %d warp%s, since %d would not have %s", warps, warps == 1 ? "" : "s",
           run->num_warps, lack);
  return true;
}

const Pass choose_warps_pass = {
    .flag = "choose-warps",
    .summary =
        "Give more warps to a kernel that needs them, and fewer to one that leaves them idle",
    .description =
        "With `any-warps`, doubles the number of warps, up to 8, until the tensors seem to fit in "
        "registers, and gives at least 4 to a loop of dots on wgmma or without tensor cores. Or it "
        "halves them, down to 2, while a thread has only a few elements and no loop carries a "
        "value, and down to 1 while no tensor has an element for more than half the threads. It "
        "records the number for `--convert-to-gpu`. A kernel keeps its number if it has "
        "assembly or a linked function that could tell, or a loop that may wait for other "
        "programs.",
    .uses = USES_TARGET | USES_NUM_WARPS | USES_NUM_CTAS | USES_REMARKS | USES_ANY_WARPS,
    .run = choose_warps,
};
