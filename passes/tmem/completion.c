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
#include "passes/schedule/count_runs.h"
#include "passes/tma/tma_copies.h"

// The stores of the factors need a barrier before the product, which then serves the mbarrier too.
static Op before_factors(Op op) {
  for (Op previous; exists(previous = op_previous(op)); op = previous)
    if (region_count(previous) || op_does(previous, WAITS)) break;
  return op;
}

void build_completion(Arena *arena, Completion completion) {
  Builder commit = builder_before(arena, completion.commit_at);
  Builder wait = builder_before(arena, completion.wait_at);
  Builder before = builder_before(arena, before_factors(nest_around(completion.commit_at)));
  before.loc = commit.loc = wait.loc = op_loc(completion.product);
  Value zero = build_i32(&before, 0);
  Value mbarrier = build_mbarrier(&before, build_mbarriers(&before, 1), zero);
  build_ttng_init_barrier(&before, mbarrier, 1);

  Op committed = build_ttng_tc_gen5_commit(&commit, mbarrier, NO_VALUE);
  op_set_attr(committed, "two_ctas", op_attr(completion.product, "two_ctas"));
  Op waited = build_ttng_wait_barrier(&wait, mbarrier, zero, NO_VALUE, (Values){0});
  op_set_attr(waited, COMPLETION_ATTRIBUTE, attr_unit(wait.context));
  ttng_wait_barrier_set_phase(waited, count_runs(arena, waited, 1, 0).phase);

  Builder after = builder_after(arena, nest_around(waited));
  build_ttng_inval_barrier(&after, mbarrier);
}
