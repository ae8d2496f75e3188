// A left factor whose rows the threads hold as they hold those of the sums, such as attention's
// probabilities, goes to tensor memory instead of shared memory:
//
//   %p = ttg.local_alloc %x          ->      %p = ttng.tmem_alloc %x
//   tc_gen5_mma %p, %v, %d                   tc_gen5_mma %p, %v, %d
//
// That takes no proxy fence, and leaves shared memory's bandwidth to the right factor.
#include "passes/tmem/promote_left_factors.h"

#include "dialects/ttng/placement.h"
#include "dialects/ttng/products.h"
#include "dialects/ttng/tensor_memory.h"
#include "ir/rewrite.h"
#include "ir/stretch.h"
#include "passes/dot/dot_operand.h"
#include "passes/layout/layout_graph.h"
#include "passes/list.h"
#include "passes/schedule/count_runs.h"
#include "passes/schedule/multiplier.h"
#include "passes/schedule/wgmma.h"
#include "passes/tmem/columns.h"
#include "passes/tmem/products_of_dots.h"

// Null if the threads cannot store the tile beside those sums.
static Type promoted_type(Type tile, Type sums) {
  Shape shape = shape_of(tile);
  TmemLayout layout = tmem_layout_of(sums);
  layout.tile_columns = shape.size[1];
  layout.stride = layout.column_parts = 1;
  if (tmem_layout_problem(&layout)) return NO_TYPE;
  Type type = tmem_buffer_type(&shape, element_type(tile), &layout, false);
  bool suits = !tmem_buffer_problem(type) && plan_tmem_access(tile, type, &(TensorAccess){0});
  return suits ? type : NO_TYPE;
}

// Null unless the op is such a dot, and its left factor a buffer of its own that could go there.
static Type promoted_factor_of(Op dot, const Target *target) {
  WgmmaForm form = wgmma_form(dot, target);
  Op alloc = defined_by(form.left, OP_TTG_LOCAL_ALLOC);
  if (op_kind(dot) != OP_TT_DOT || !exists(alloc) || !exists(ttg_local_alloc_src(alloc)) ||
      !same(op_block(alloc), op_block(dot)) || !exists(only_user(form.left)))
    return NO_TYPE;
  Type sums = sums_buffer_type(result_type(dot, 0));
  Type type = promoted_type(type_of(before_conversions(ttg_local_alloc_src(alloc))), sums);
  return exists(type) &&
                 !plan_plain_product(type, type_of(form.right), sums, false, &(TensorProduct){0})
             ? type
             : NO_TYPE;
}

// As if all that the dots of the nest may take were live at once.
static int64_t most_columns_in(const PassRun *run, Op nest) {
  int64_t columns = 0;
  Ops ops = ops_under(run->arena, nest);
  FOR_EACH (op, ops) {
    if (!exists(wgmma_form(*op, run->target).right)) continue;
    Type factor = promoted_factor_of(*op, run->target);
    columns += most_columns_for_sums(*op) + columns_for_scales(*op) +
               (exists(factor) ? tmem_extent(factor).columns : 0);
  }
  return columns;
}

bool can_be_promoted(const PassRun *run, Op op) {
  if (!target_has(run->target, FEATURE_TENSOR_MEMORY) || op_kind(op) != OP_TTG_LOCAL_ALLOC)
    return false;
  Op read = only_user(op_result(op, 0));
  Op dot = op_kind(read) == OP_TTG_LOCAL_LOAD ? only_user(op_result(read, 0)) : NO_OP;
  return exists(dot) && same(op_operand(dot, PRODUCT_A), op_result(read, 0)) &&
         exists(promoted_factor_of(dot, run->target)) &&
         follows_from_dot(ttg_local_alloc_src(op)) &&
         most_columns_in(run, nest_around(dot)) <= TMEM_COLUMNS;
}

static bool can_take(Use use, Type promoted) {
  Op product = use_op(use);
  return op_kind(product) == OP_TTNG_TC_GEN5_MMA && use_index(use) == PRODUCT_A &&
         !product_is_async(product) &&
         !plan_plain_product(promoted, operand_type(product, PRODUCT_B),
                             operand_type(product, PRODUCT_D), is_paired(product),
                             &(TensorProduct){0});
}

void promote_left_factor(const PassRun *run, Op alloc) {
  Value buffer = op_result(alloc, 0), given = ttg_local_alloc_src(alloc);
  Op last = uses_in(buffer, op_block(alloc)).last;
  if (!exists(given) || !exists(last) || op_kind(use_op(first_use(buffer))) != OP_TTNG_TC_GEN5_MMA)
    return;
  Value tile = before_conversions(given);
  Type type = promoted_type(type_of(tile), operand_type(use_op(first_use(buffer)), PRODUCT_D));
  if (!exists(type)) return;
  FOR_USES (use, buffer)
    if (!can_take(use, type) || !exists(op_ancestor_in(use_op(use), op_block(alloc)))) return;
  if (!has_columns_for(run, type, alloc, last, (Ops){0}) || !pass_allows_rewrite(run, alloc))
    return;
  Builder b = builder_before(run->arena, alloc);
  replace_op(alloc, op_results(run->arena, build_ttng_tmem_alloc(&b, TYPES(type), tile)));
}

static bool promote_left_factors(PassRun *run) {
  Ops ops = ops_under(run->arena, run->module);
  bool has_products = false;
  FOR_EACH (op, ops) {
    has_products |= is_tensor_product(*op);
    if (op_kind(*op) == OP_TTG_LOCAL_ALLOC) promote_left_factor(run, *op);
  }
  if (has_products) erase_dead_ops(run->arena, run->module);
  return true;
}

const Pass promote_left_factors_pass = {
    .flag = "promote-left-factors",
    .summary = "Give tcgen05 its left factor in tensor memory",
    .description = "Replaces a `ttg.local_alloc` that only products read, as their left factor, by "
                   "a `ttng.tmem_alloc`, if the threads can store the tensor there as they hold it "
                   "and there are columns left.",
    .uses = USES_TARGET,
    .run = promote_left_factors,
};
