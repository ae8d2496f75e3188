// A binary search over a table of known length counts its steps in a scalar that no compiler below
// this one can follow. Written out, its first steps fold and the rest have small indices:
//
//   n = 8; while n > 1: step; n = (n + 1) // 2      ->      step; step; step
#include "dialects/ops.h"
#include "ir/rewrite.h"
#include "passes/list.h"

// TUNING: a search of a thousand entries, at the twenty ops of torch.compile's step.
enum { MAX_UNROLLED_OPS = 256 };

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

static void unroll(Arena *arena, Op loop, int trips) {
  Builder b = builder_before(arena, loop);
  Values state = op_operands(arena, loop);
  for (int trip = 0;; trip++) {
    state = values_from(clone_body(&b, op_body(loop, 0), state, &(Map){.arena = arena}), 1);
    if (trip == trips) break;
    state = clone_body(&b, op_body(loop, 1), state, &(Map){.arena = arena});
  }
  replace_op(loop, state);
}

static bool unroll_whiles(PassRun *run) {
  Ops ops = ops_under_children_first(run->arena, run->module);
  bool changed = false;
  FOR_EACH (op, ops) {
    if (op_kind(*op) != OP_SCF_WHILE) continue;
    int trips = count_trips(run->arena, *op, MAX_UNROLLED_OPS / ops_under(run->arena, *op).count);
    if (trips < 0 || !pass_allows_rewrite(run, *op)) continue;
    unroll(run->arena, *op, trips);
    changed = true;
  }
  if (changed) canonicalize_ops(run->module);
  return true;
}

const Pass unroll_whiles_pass = {
    .flag = "unroll-whiles",
    .summary = "Write out short `scf.while` loops whose constants decide how often they run",
    .description = "Follows the loop's scalar integers from their constant starts. If that decides "
                   "every test, and all iterations come to at most 256 ops, they replace the loop.",
    .run = unroll_whiles,
};
