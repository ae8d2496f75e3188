// --issue-tcgen05 turns a tt.dot that loads both its operands from suitable buffers into a product
// that reads them there:
//
//   %a = ttg.local_load %left              %d = ttng.tmem_alloc %c
//   %b = ttg.local_load %right       ->    ttng.tc_gen5_mma %left, %right, %d
//   %sum = tt.dot %a, %b, %c               %sum = ttng.tmem_load %d
//
// Where a loop's schedule waits for the dot an iteration late, the sums leave the loop and the
// product runs on until then. Any other is complete when its op is, until --await-products.
#include "analysis/flow.h"
#include "dialects/tt/scaled_dot.h"
#include "dialects/ttng/products.h"
#include "dialects/ttng/scales.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "passes/schedule/wgmma.h"
#include "passes/tmem/completion.h"
#include "passes/tmem/keep_sums.h"
#include "passes/tmem/products_of_dots.h"
#include "passes/tmem/promote_left_factors.h"

typedef struct Issued {
  Op product;
  Op late_wait; // Null unless the schedule has one. It has lost its operand.
} Issued;

static bool waits_for_one_sum(Op op) {
  return op_kind(op) == OP_TTNG_WARP_GROUP_DOT_WAIT && operand_count(op) == 1;
}

static Issued issue(Arena *arena, Op dot, WgmmaForm form) {
  Builder b = builder_before(arena, dot);
  Type type = result_type(dot, 0);
  Value always = build_int(&b, int_type(b.context, 1), true);
  Values factors = VALUES(form.left, form.right, form.scales[0], form.scales[1]);
  FOR_EACH (factor, factors)
    if (is_tensor(type_of(*factor)))
      *factor = build_tmem_buffer(&b, scales_buffer_type(type_of(*factor), false), *factor);
  Value sums = build_tmem_buffer(&b, sums_buffer_type(type), dot_addend(dot));
  Issued issued = {build_product_for(&b, dot, factors, sums, always)};
  Op wait = only_user(op_result(dot, 0));
  replace_op(dot, op_results(arena, build_ttng_tmem_load(&b, TYPES(type), sums, NO_VALUE)));
  if (form.is_async && waits_for_one_sum(wait) && ttng_warp_group_dot_wait_pendings(wait))
    issued.late_wait = wait;
  return issued;
}

// No wgmma runs on this target, so the waits stand only for their places.
static Ops bypass_waits(Arena *arena, Op module) {
  Ops ops = ops_under(arena, module), waits = {0};
  FOR_EACH (op, ops) {
    if (!waits_for_one_sum(*op)) continue;
    replace_uses(op_result(*op, 0), op_operand(*op, 0));
    set_operands(*op, (Values){0});
    PUSH(arena, waits, *op);
  }
  return waits;
}

static bool is_alone_in_loop(Op product) {
  FOR_USES (use, op_operand(product, PRODUCT_D))
    if (!same(use_op(use), product) && op_is_inside(use_op(use), op_parent(product))) return false;
  return true;
}

// A pointer that steps on before its copy has been started needs a second pair of registers.
static void step_pointers_last(Block body) {
  Op yield = last_op(body);
  for (int i = 0; i < operand_count(yield); i++) {
    Op step = defined_by(op_operand(yield, i), OP_TT_ADDPTR);
    if (exists(step) && same(op_block(step), body) && same(only_user(op_result(step, 0)), yield))
      move_before(step, yield);
  }
}

// A commit just before the product covers the one of the iteration before.
static void leave_running(const PassRun *run, Issued issued) {
  Op product = issued.product;
  if (!same(op_block(product), op_block(issued.late_wait))) return;
  Op alloc = hoist_sums(run, defining_op(op_operand(product, PRODUCT_D)));
  if (!exists(alloc)) return;
  skip_zeros(run->arena, alloc);
  if (!is_alone_in_loop(product)) return;
  op_set_attr(product, "is_async", attr_unit(run->context));
  step_pointers_last(op_block(product));
  build_completion(run->arena, (Completion){product, issued.late_wait, product});
  await_after(run, product, op_parent(product));
}

static void promote_marked_factors(const PassRun *run) {
  Ops ops = ops_under(run->arena, run->module);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TTG_LOCAL_ALLOC && exists(op_attr(*op, PROMOTED_ATTRIBUTE)))
      promote_left_factor(run, *op);
}

static bool issue_tcgen05(PassRun *run) {
  if (!target_has(run->target, FEATURE_TENSOR_MEMORY)) return true;
  if (!pass_call(run, &lower_tma_pass)) return false;
  Map called = called_functions(run->arena, run->module);
  Ops ops = ops_under(run->arena, run->module);
  VEC(Issued) all = {0};
  FOR_EACH (op, ops)
    if (is_for_tcgen05(*op, run->target, &called))
      PUSH(run->arena, all, issue(run->arena, *op, wgmma_form(*op, run->target)));
  if (all.count) erase_dead_ops(run->arena, run->module);
  promote_marked_factors(run);
  Ops waits = bypass_waits(run->arena, run->module);
  FOR_EACH (issued, all)
    if (exists(issued->late_wait)) leave_running(run, *issued);
  FOR_EACH (wait, waits) erase_op(*wait);
  return true;
}

const Pass issue_tcgen05_pass = {
    .flag = "issue-tcgen05",
    .summary = "Run dots on Blackwell's tcgen05",
    .description =
        "On a target with tensor memory, a `tt.dot` whose operands are loaded from `nvmma_shared` "
        "buffers, and whose result has a layout that tensor memory can be loaded in, becomes a "
        "`ttng.tc_gen5_mma`, and such a `tt.dot_scaled` its scaled form. One that its loop's "
        "schedule waits for an iteration late keeps its sums in tensor memory and runs on until "
        "then. `--await-products` does this itself if such dots are left.",
    .required = true,
    .uses = USES_TARGET,
    .run = issue_tcgen05,
};
