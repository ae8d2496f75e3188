// A left factor whose rows the threads hold as they hold those of the sums, such as attention's
// probabilities, goes to tensor memory instead of shared memory:
//
//   %p = ttg.local_alloc %x          ->      %p = ttng.tmem_alloc %x
//   tc_gen5_mma %p, %v, %d                   tc_gen5_mma %p, %v, %d
//
// That takes no proxy fence, and leaves shared memory's bandwidth to the right factor.
#include "dialects/ttng/placement.h"
#include "dialects/ttng/products.h"
#include "dialects/ttng/tensor_memory.h"
#include "ir/rewrite.h"
#include "passes/layout/layout_graph.h"
#include "passes/list.h"
#include "passes/tmem/columns.h"

// Null if the tile cannot lie beside those sums.
static Type promoted_type(Type tile, Type sums) {
  Shape shape = shape_of(tile);
  TmemLayout layout = tmem_layout_of(sums);
  layout.tile_columns = shape.size[1];
  layout.stride = layout.column_parts = 1;
  if (tmem_layout_problem(&layout)) return NO_TYPE;
  Type type = tmem_buffer_type(&shape, element_type(tile), &layout, false);
  return tmem_buffer_problem(type) ? NO_TYPE : type;
}

static bool can_take(Use use, Type promoted) {
  Op product = use_op(use);
  return op_kind(product) == OP_TTNG_TC_GEN5_MMA && use_index(use) == PRODUCT_A &&
         !product_is_async(product) &&
         !plan_plain_product(promoted, operand_type(product, PRODUCT_B),
                             operand_type(product, PRODUCT_D), is_paired(product),
                             &(TensorProduct){0});
}

static void promote(const PassRun *run, Op alloc) {
  Value buffer = op_result(alloc, 0), given = ttg_local_alloc_src(alloc);
  Op last = last_use_in(buffer, op_block(alloc));
  if (!exists(given) || !exists(last) || op_kind(use_op(first_use(buffer))) != OP_TTNG_TC_GEN5_MMA)
    return;
  Value tile = before_conversions(given);
  Type type = promoted_type(type_of(tile), operand_type(use_op(first_use(buffer)), PRODUCT_D));
  if (!exists(type) || !plan_tmem_access(type_of(tile), type, &(TensorAccess){0})) return;
  FOR_USES (use, buffer)
    if (!can_take(use, type) || !exists(op_ancestor_in(use_op(use), op_block(alloc)))) return;
  if (!has_columns_for(run, type, alloc, last, (Ops){0}) || !pass_allows_rewrite(run, alloc))
    return;
  Builder b = builder_before(run->arena, alloc);
  replace_op(alloc, op_results(run->arena, build_ttng_tmem_alloc(&b, TYPES(type), tile)));
}

static bool promote_left_factors(PassRun *run) {
  if (!target_has(run->target, FEATURE_TENSOR_MEMORY)) return true;
  Ops ops = ops_under(run->arena, run->module);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TTG_LOCAL_ALLOC) promote(run, *op);
  erase_dead_ops(run->arena, run->module);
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
