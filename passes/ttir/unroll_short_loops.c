// Writes out two kinds of loop whose constants say how often they run.
//
// A binary search over a table of known length counts its steps in a scalar that no compiler below
// this one can follow. Written out, its first steps fold and the rest have small indices:
//
//   n = 8; while n > 1: step; n = (n + 1) // 2      ->      step; step; step
//
// A sum over a few experts or splits waits for memory once in each iteration. Written out, all of
// its loads can be on their way together:
//
//   for k in range(3): sum += load(p + k * n)       ->      sum += load(p); sum += load(p + n); ...
#include "analysis/trip_count.h"
#include "dialects/ops.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "passes/loops.h"
#include "passes/ttir/unrolling.h"
#include "utils/bits.h"

// TUNING: a search of a thousand entries, at the twenty ops of torch.compile's step.
enum { MAX_SEARCH_OPS = 256 };
// TUNING: eight experts of 64 ops. On an H100, more kernels lost than gained with 32 elements.
enum { MAX_SUM_OPS = 512, MAX_SUM_ELEMENTS = 64 };

// scf.while

// `constants` has the values of the scalars in the iteration at hand. Null for an unknown one.
static Attr constant_now(const Map *constants, Value value) {
  Attr known = {map_get(constants, value.ptr)};
  return exists(known) || is_tensor(type_of(value)) ? known : uniform_constant(value);
}

static Attr *operands_now(const Map *constants, Op op) {
  Attr *operands = NEW(constants->arena, Attr, operand_count(op));
  for (int i = 0; i < operand_count(op); i++)
    operands[i] = constant_now(constants, op_operand(op, i));
  return operands;
}

static Attr result_now(const Map *constants, Op op) {
  const Attr *operands = operands_now(constants, op);
  for (int i = 0; i < operand_count(op); i++)
    if (!attr_is_int(operands[i])) return NO_ATTR;
  return fold_on_constants(op, operands);
}

static void evaluate(Map *constants, Block block, const Attr *arguments) {
  for (int i = 0; i < argument_count(block); i++)
    map_put(constants, block_argument(block, i).ptr, arguments[i].ptr);
  FOR_OPS (op, block)
    if (result_count(op) == 1 && is_int(result_type(op, 0)) && !region_count(op))
      map_put(constants, op_result(op, 0).ptr, result_now(constants, op).ptr);
}

// How often the body runs; negative if that is unknown or more than `most`.
static int count_trips(Arena *arena, Op loop, int most) {
  Map constants = {.arena = arena};
  Block test = op_body(loop, 0), body = op_body(loop, 1);
  for (int trips = 0; trips <= most; trips++) {
    evaluate(&constants, test, operands_now(&constants, trips ? last_op(body) : loop));
    const Attr *passed = operands_now(&constants, last_op(test));
    if (!attr_is_int(passed[0])) break;
    if (!attr_int_or(passed[0], 0)) return trips;
    evaluate(&constants, body, passed + 1);
  }
  return -1;
}

static void unroll_while(Arena *arena, Op loop, int trips) {
  Builder b = builder_before(arena, loop);
  Values state = op_operands(arena, loop);
  for (int trip = 0;; trip++) {
    state = values_from(clone_body(&b, op_body(loop, 0), state, &(Map){.arena = arena}), 1);
    if (trip == trips) break;
    state = clone_body(&b, op_body(loop, 1), state, &(Map){.arena = arena});
  }
  replace_op(loop, state);
}

// scf.for

static bool is_short_sum(const PassRun *run, Op loop, uint64_t *trips) {
  if (!constant_trip_count(loop, trips)) return false;
  Ops ops = ops_under(run->arena, loop);
  int64_t elements = 1;
  FOR_EACH (op, ops)
    if (is_tensor(result_type(*op, 0)))
      elements = MAX(elements, element_count(result_type(*op, 0)));
  int64_t share = ceil_div(elements, pass_program_threads(run));
  return *trips <= (uint64_t)MIN(MAX_SUM_OPS / ops.count, MAX_SUM_ELEMENTS / share) &&
         loads_can_gather(run->arena, loop, /*stores_can_wait=*/false);
}

// Returns what the arm yields.
static Values run_in_any_case(Arena *arena, Op choice, Block arm, Value is_taken) {
  for (Op op; !op_is_terminator(op = first_op(arm));) {
    move_before(op, choice);
    if (op_kind(op) == OP_TT_LOAD) mask_load(arena, op, is_taken);
  }
  return op_operands(arena, last_op(arm));
}

// A branch would hold up the loads after it, so it becomes masks and selects.
static void flatten(Arena *arena, Op choice) {
  if (!result_count(choice)) {
    erase_op(choice);
    return;
  }
  Builder b = builder_before(arena, choice);
  Value holds = scf_if_condition(choice);
  Value fails = build_arith_xori(&b, holds, build_int(&b, type_of(holds), true));
  Values results = run_in_any_case(arena, choice, op_body(choice, 0), holds);
  Values others = run_in_any_case(arena, choice, op_body(choice, 1), fails);
  for (int i = 0; i < results.count; i++)
    results.at[i] =
        build_arith_select(&b, result_type(choice, i), holds, results.at[i], others.at[i]);
  replace_op(choice, results);
}

static void unroll_for(Arena *arena, Op loop, int64_t trips) {
  Ops ops = ops_under_children_first(arena, loop);
  FOR_EACH (op, ops) // Only ops that come earlier in this list are replaced.
    if (op_kind(*op) == OP_SCF_IF) flatten(arena, *op);
  Builder b = builder_before(arena, loop);
  Progress progress = progress_at_start(arena, loop);
  build_iterations(&b, &progress, trips);
  replace_op(loop, progress.state);
}

static bool try_unrolling(const PassRun *run, Op op) {
  if (op_kind(op) == OP_SCF_WHILE) {
    int trips = count_trips(run->arena, op, MAX_SEARCH_OPS / ops_under(run->arena, op).count);
    if (trips < 0 || !pass_allows_rewrite(run, op)) return false;
    unroll_while(run->arena, op, trips);
    return true;
  }
  uint64_t trips = 0;
  if (op_kind(op) != OP_SCF_FOR || !is_short_sum(run, op, &trips) || !pass_allows_rewrite(run, op))
    return false;
  unroll_for(run->arena, op, (int64_t)trips);
  return true;
}

static bool unroll_short_loops(PassRun *run) {
  rewrite_inside_out(run, try_unrolling);
  return true;
}

const Pass unroll_short_loops_pass = {
    .flag = "unroll-short-loops",
    .summary = "Write out short loops whose constants decide how often they run",
    .description =
        "Follows the scalar integers of an `scf.while` from their constant starts. If that decides "
        "every test, and all iterations come to at most 256 ops, they replace the loop. So do "
        "those of an `scf.for` that only loads and computes, up to 512 ops and 64 "
        "elements for each thread.",
    .uses = USES_TARGET | USES_NUM_WARPS | USES_NUM_CTAS,
    .run = unroll_short_loops,
};
