// A sum over many rows, such as the gradient of a bias, may give a thread one element in each
// iteration, and waits for memory each time. ptxas unrolls such a loop, but not always and not far.
// Unrolled here, the loads of several iterations are on their way together:
//
//   for r in range(8192):        ->      for r in range(0, 8192, 16):
//     sum += load(p + r * n)               sum += load(p + r * n); sum += load(p + r * n + n); ...
//
// Stores then wait for the end of each trip, which takes a proof that no later load reads them.
#include "analysis/rare_paths.h"
#include "analysis/trip_count.h"
#include "dialects/ttg/encoding.h"
#include "ir/rewrite.h"
#include "passes/layout/access_pattern.h"
#include "passes/list.h"
#include "passes/schedule/running_ahead.h"
#include "passes/ttir/unrolling.h"
#include "utils/bits.h"

// TUNING: from 150 library kernels on an H100. With 32, some lose more by the registers than they
// gain. A loop of unknown length is often too short for a larger factor than 8.
enum { ELEMENTS_IN_FLIGHT = 16, MOST_IF_UNKNOWN = 8, MAX_UNROLLED_OPS = 512 };
// TUNING: short loops of rotary embeddings, in large grids, took 1.4 times as long for the
// registers that waiting stores hold.
enum { FEWEST_TRIPS_WITH_STORES = 4 * ELEMENTS_IN_FLIGHT };
// TUNING: programs that share lines find them in the cache only while none of them runs far ahead.
// With 4, sixteen library kernels take 0.76 of the time on an H200, and the worst 5% longer.
enum { MOST_IF_SHARING_LINES = 4 };

typedef struct Unrolling {
  Op loop;
  int64_t factor;
} Unrolling;

// By one thread in one iteration.
static int64_t loaded_elements(const Ops *ops) {
  int64_t elements = 0;
  FOR_EACH (op, *ops) {
    if (op_kind(*op) != OP_TT_LOAD) continue;
    Type type = result_type(*op, 0);
    Layout layout = is_tensor(type) ? layout_of(type) : (Layout){0};
    // Two of 16 bits share a register. Bytes do too, but some loops of them then ran 3 times as
    // long.
    elements += ceil_div(layout_register_count(&layout), element_bits(type) == 16 ? 2 : 1);
  }
  return elements;
}

static int64_t unroll_factor(Arena *arena, Op loop) {
  if (runs_rarely(loop)) return 1;
  Ops ops = ops_under(arena, loop);
  FOR_EACH (op, ops) // A branch would hold up the loads after it.
    if (region_count(*op)) return 1;
  int64_t elements = loaded_elements(&ops);
  int64_t most = MIN(ELEMENTS_IN_FLIGHT / MAX(1, elements), MAX_UNROLLED_OPS / ops.count);
  uint64_t trips = 0;
  bool is_known = constant_trip_count(loop, &trips);
  if (!is_known) most = MIN(most, MOST_IF_UNKNOWN);
  if (most < 2 || !can_unroll_by(loop, most) ||
      !loads_can_gather(arena, loop, is_known && trips >= FEWEST_TRIPS_WITH_STORES))
    return 1;
  return 1LL << floor_log2(most);
}

static bool shares_lines(const Alignments *alignments, const Distances *distances, Op loop) {
  FOR_OPS (op, op_body(loop, 0)) {
    if (!is_tensor_access(op)) continue;
    AccessPattern pattern = access_pattern(alignments, distances, op);
    Type tile = op_kind(op) == OP_TT_STORE ? type_of(tt_store_value(op)) : result_type(op, 0);
    if (pattern.leaving_line && !covers_whole_lines(&pattern, tile)) return true;
  }
  return false;
}

static bool loads_may_pass_stores(GlobalMemory *memory, Op loop) {
  Hazards hazards = hazards_in(memory, loop);
  hazards.aliasing = ANY_TILES_MAY_ALIAS;
  return !obstacle_to(&hazards, ops_under(memory->arena, loop));
}

static void unroll(Arena *arena, const Unrolling *planned) {
  Op groups = unroll_by(arena, planned->loop, planned->factor);
  Ops ops = exists(groups) ? ops_under(arena, groups) : (Ops){0};
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TT_STORE) move_before(*op, last_op(op_body(groups, 0)));
}

static bool unroll_thin_loops(PassRun *run) {
  Ops ops = ops_under(run->arena, run->module);
  VEC(Unrolling) plan = {0};
  FOR_EACH (op, ops) {
    int64_t factor = op_kind(*op) == OP_SCF_FOR ? unroll_factor(run->arena, *op) : 1;
    if (factor > 1) PUSH(run->arena, plan, (Unrolling){*op, factor});
  }
  if (!plan.count) return true;
  Alignments *alignments = analyze_alignments(run->arena, run->module);
  Distances *distances = estimate_distances(run->arena, alignments, run->module);
  GlobalMemory *memory = global_memory_of(run->arena, run->module);
  // All are decided first, since the analyses do not know the values that unrolling makes.
  FOR_EACH (planned, plan)
    if (!loads_may_pass_stores(memory, planned->loop)) planned->factor = 1;
    else if (shares_lines(alignments, distances, planned->loop))
      planned->factor = MIN(planned->factor, MOST_IF_SHARING_LINES);
  FOR_EACH (planned, plan)
    if (planned->factor > 1 && pass_allows_rewrite(run, planned->loop)) unroll(run->arena, planned);
  return true;
}

const Pass unroll_thin_loops_pass = {
    .flag = "unroll-thin-loops",
    .summary = "Unroll loops in which a thread loads little, so that more is on its way",
    .description =
        "Takes an `scf.for` that only loads and computes, or a long one whose stores no later load "
        "reads, and unrolls it until a thread loads 16 elements or 16-bit pairs in each trip, up "
        "to 512 ops. It unrolls at most 8 times if the length is unknown, and 4 times if a tile "
        "has rows shorter than a cache line. Sums keep their order.",
    .run = unroll_thin_loops,
};
