// The expander has put a barrier between a loop's partitions. This starts half the warps one such
// barrier behind the others, so that each half is in one partition while the other is in the next.
#include "analysis/staggering.h"
#include "passes/list.h"
#include "passes/schedule/schedule.h"

static bool stagger_warp_groups(PassRun *run) {
  Ops ops = ops_under(run->arena, run->module);
  FOR_EACH (op, ops) {
    if (op_kind(*op) != OP_SCF_FOR || !exists(op_attr(*op, TURNS_ATTRIBUTE)) ||
        !pass_allows_rewrite(run, *op))
      continue;
    op_set_attr(*op, TURNS_ATTRIBUTE, NO_ATTR);
    op_set_attr(*op, STAGGERED_ATTRIBUTE, attr_unit(run->context));
  }
  return true;
}

const Pass stagger_warp_groups_pass = {
    .flag = "stagger-warp-groups",
    .summary = "Run one warp group's softmax under the other's dots",
    .description =
        "Applies to a loop whose schedule had two partitions, as attention's has. It marks the "
        "loop "
        "`ttg.staggered`, which makes the second half of the warps run one partition behind the "
        "first. Without it all warps run the same order in step.",
    .run = stagger_warp_groups,
};
