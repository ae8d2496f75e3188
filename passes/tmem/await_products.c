// --await-products leaves tcgen05's ops in the forms that the hardware has:
//
//   tc_gen5_mma %a, %b, %d                 tc_gen5_mma %a, %b, %d {is_async}
//   %p = tt.addptr ...              ->     tc_gen5_commit %done
//   tmem_load %d                           %p = tt.addptr ...
//                                          wait_barrier %done
//                                          tmem_load %d
#include "dialects/ops.h"
#include "dialects/ttng/products.h"
#include "dialects/ttng/scales.h"
#include "dialects/ttng/tensor_memory.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "passes/tmem/completion.h"
#include "passes/tmem/products_of_dots.h"

static void copy_scales(Arena *arena, Op product) {
  Builder b = builder_before(arena, product);
  for (int i = PRODUCT_D + 1; i < product_use_d_index(product); i++) {
    Value scales = op_operand(product, i);
    if (!is_memdesc(type_of(scales)) || in_tensor_memory(type_of(scales))) continue;
    Value copy = build_tmem_buffer(&b, scales_buffer_type(type_of(scales), true), NO_VALUE);
    build_ttng_tmem_copy(&b, scales, copy, NO_VALUE);
    set_operand(product, i, copy);
  }
}

static Value build_both(Builder *b, Value x, Value y) {
  int64_t known;
  if (match_int(x, &known)) return known ? y : x;
  return match_int(y, &known) && known ? x : build_arith_andi(b, x, y);
}

static void commit_apart(Arena *arena, Op product) {
  Values signals = tmem_product_signals(arena, product);
  Builder b = builder_after(arena, product);
  for (int i = 0, count = signals.count / 2; i < count; i++) {
    Value condition = build_both(&b, product_pred(product), signals.at[count + i]);
    Op commit = build_ttng_tc_gen5_commit(&b, signals.at[i], condition);
    op_set_attr(commit, "two_ctas", op_attr(product, "two_ctas"));
  }
  set_operands(product, values_slice(op_operands(arena, product), 0,
                                     operand_count(product) - signals.count));
  empty_operand_group(product, -2);
  empty_operand_group(product, -1);
}

static void settle_product(const PassRun *run, Op product) {
  commit_apart(run->arena, product);
  if (product_is_async(product)) return;
  op_set_attr(product, "is_async", attr_unit(run->context));
  await_after(run, product, product);
}

static void settle_copy(Arena *arena, Op copy) {
  if (!exists(ttng_tmem_copy_barrier(copy))) return;
  Builder b = builder_after(arena, copy);
  build_ttng_tc_gen5_commit(&b, ttng_tmem_copy_barrier(copy), NO_VALUE);
  set_operands(copy, VALUES(ttng_tmem_copy_src(copy), ttng_tmem_copy_dst(copy)));
}

static bool await_products(PassRun *run) {
  if (!target_has(run->target, FEATURE_TENSOR_MEMORY)) return true;
  if (!pass_call(run, &issue_tcgen05_pass)) return false;
  Ops ops = ops_under(run->arena, run->module), chosen = {0};
  FOR_EACH (op, ops)
    if (is_tensor_product(*op) || op_kind(*op) == OP_TTNG_TMEM_COPY) PUSH(run->arena, chosen, *op);
  FOR_EACH (op, chosen)
    if (is_tensor_product(*op)) settle_product(run, *op);
    else settle_copy(run->arena, *op);
  // Only now, since a wait must also come before whatever overwrites the scales in shared memory.
  FOR_EACH (op, chosen)
    if (is_tensor_product(*op)) copy_scales(run->arena, *op);
  return true;
}

const Pass await_products_pass = {
    .flag = "await-products",
    .summary = "Give each tcgen05 product its commit and its wait",
    .description =
        "A `ttng.tc_gen5_mma` without `is_async` gets an mbarrier, and is waited for before the "
        "first op that could tell that it still runs, in this iteration or the next. The barriers "
        "that a product or a copy signals become `ttng.tc_gen5_commit` ops, and scales in shared "
        "memory are copied to tensor memory. `--allocate-shared-memory` and `--convert-to-llvm` do "
        "this themselves if such ops are left.",
    .required = true,
    .uses = USES_TARGET,
    .run = await_products,
};
