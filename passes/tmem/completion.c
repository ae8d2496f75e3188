// The mbarrier is set up outside the loops, which carry its phase:
//
//   init %done
//   for ... carrying %phase {
//     tc_gen5_mma
//     tc_gen5_commit %done
//     wait_barrier %done, %phase
//     yield %phase ^ 1
//   }
//   inval %done
#include "passes/tmem/completion.h"

#include "dialects/effects.h"
#include "dialects/ops.h"
#include "ir/rewrite.h"
#include "passes/schedule/loop_slice.h"
#include "passes/tma/tma_copies.h"

static bool is_in_for(Op op) { return op_kind(op_parent(op)) == OP_SCF_FOR; }

// The stores of the factors need a barrier before the product, which then serves the mbarrier too.
static Op before_factors(Op op) {
  for (Op previous; exists(previous = op_previous(op)); op = previous)
    if (region_count(previous) || op_does(previous, WAITS)) break;
  return op;
}

typedef struct Level {
  Op loop;
  CarriedValues added;
} Level;

// Makes the loops around `op` carry a phase that flips each time it runs, and returns that.
static Value carry_phase(Arena *arena, Op op, Value zero, Value flip) {
  if (!is_in_for(op)) return zero;
  VEC(Level) levels = {0};
  for (Op inner = op; is_in_for(inner); inner = op_parent(inner))
    PUSH(arena, levels, (Level){op_parent(inner)});
  Value phase = zero;
  for (int i = levels.count - 1; i >= 0; i--)
    phase = carry_value(arena, levels.at[i].loop, &levels.at[i].added, phase);
  Builder b = builder_before(arena, op);
  Value next = build_arith_xori(&b, phase, flip);
  FOR_EACH (level, levels) {
    level->added.at[0].next = next;
    Op loop = extend_loop(arena, level->loop, level->added);
    next = op_result(loop, result_count(loop) - 1);
  }
  return phase;
}

void build_completion(Arena *arena, Completion completion) {
  Op first = completion.commit_at, last = completion.wait_at;
  Builder commit = builder_before(arena, first), wait = builder_before(arena, last);
  while (is_in_for(first)) first = op_parent(first);
  Builder before = builder_before(arena, before_factors(first));
  before.loc = commit.loc = wait.loc = op_loc(completion.product);
  Type i32 = int_type(before.context, 32);
  Value zero = build_int(&before, i32, 0), one = build_int(&before, i32, 1);
  Value mbarrier = build_mbarrier(&before, build_mbarriers(&before, 1), zero);
  build_ttng_init_barrier(&before, mbarrier, 1);

  Op committed = build_ttng_tc_gen5_commit(&commit, mbarrier, NO_VALUE);
  op_set_attr(committed, "two_ctas", op_attr(completion.product, "two_ctas"));
  Op waited = build_ttng_wait_barrier(&wait, mbarrier, zero, NO_VALUE, (Values){0});
  op_set_attr(waited, COMPLETION_ATTRIBUTE, attr_unit(wait.context));
  ttng_wait_barrier_set_phase(waited, carry_phase(arena, waited, zero, one));

  for (last = waited; is_in_for(last);) last = op_parent(last);
  Builder after = builder_after(arena, last);
  build_ttng_inval_barrier(&after, mbarrier);
}
