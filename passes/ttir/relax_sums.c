// tl.atomic_add acquires unless it is told not to, and no later load may then start before it has
// come back. That keeps a loop which only accumulates from being pipelined. But an acquisition
// shows only to a kernel that can learn what other programs have done, or that has written
// something.
#include "analysis/flow.h"
#include "analysis/roots.h"
#include "dialects/effects.h"
#include "dialects/ops.h"
#include "ir/rewrite.h"
#include "passes/list.h"

static bool is_blind_sum(Op op) {
  return op_kind(op) == OP_TT_ATOMIC_RMW && tt_atomic_rmw_atomic_rmw_op(op) == ATOMIC_RMW_FADD &&
         !op_is_used(op);
}

static bool may_watch_others(Op op) {
  if (is_blind_sum(op) || region_count(op)) return false;
  return op_kind(op) == OP_TT_CALL || op_access(op, IN_GLOBAL_MEMORY).action == UPDATES ||
         op_does(op, ACQUIRES) || op_does(op, POLLS) || op_does(op, IS_OPAQUE);
}

static bool is_read_back(const PointerRoots *roots, Op sum, Ops readers) {
  FOR_EACH (reader, readers)
    if (roots_may_meet(roots_of(roots, op_operand(sum, 0)),
                       roots_of(roots, op_operand(*reader, 0))))
      return true;
  return false;
}

// Those that no store can come before.
static Ops sums_ahead_of_stores(Arena *arena, Block body) {
  Ops sums = {0};
  FOR_OPS (outer, body) {
    Ops ops = ops_under(arena, outer);
    PUSH(arena, ops, outer);
    FOR_EACH (op, ops)
      if (!region_count(*op) && op_access(*op, IN_GLOBAL_MEMORY).action == WRITES) return sums;
    FOR_EACH (op, ops)
      if (is_blind_sum(*op) && op_does(*op, ACQUIRES)) PUSH(arena, sums, *op);
  }
  return sums;
}

static void relax_in(PassRun *run, Op kernel) {
  Ops sums = sums_ahead_of_stores(run->arena, op_body(kernel, 0)), readers = {0};
  if (!sums.count) return;
  Ops ops = ops_under(run->arena, kernel);
  FOR_EACH (op, ops) {
    if (may_watch_others(*op)) return;
    if (!region_count(*op) && op_access(*op, IN_GLOBAL_MEMORY).action == READS)
      PUSH(run->arena, readers, *op);
  }
  const PointerRoots *roots = analyze_roots(run->arena, run->module);
  FOR_EACH (op, ops)
    if (is_blind_sum(*op) && is_read_back(roots, *op, readers)) return;
  FOR_EACH (sum, sums)
    if (pass_allows_rewrite(run, *sum))
      tt_atomic_rmw_set_sem(*sum,
                            op_does(*sum, RELEASES) ? MEM_SEMANTIC_RELEASE : MEM_SEMANTIC_RELAXED);
}

static bool relax_sums(PassRun *run) {
  Map called = called_functions(run->arena, run->module);
  FOR_OPS (op, op_body(run->module, 0))
    if (op_kind(op) == OP_TT_FUNC && exists(op_body(op, 0)) &&
        !exists(next_block(op_body(op, 0))) && !set_has(&called, tt_func_sym_name(op)))
      relax_in(run, op);
  return true;
}

const Pass relax_sums_pass = {
    .flag = "relax-sums",
    .summary = "Let an atomic sum of floats not acquire, where the kernel could not tell",
    .description =
        "Applies to an `fadd` whose result is unused and that no store can precede, if the kernel "
        "loads through no base that it sums to, and has no other atomic, volatile load, call or "
        "impure assembly. The sum still releases.",
    .run = relax_sums,
};
