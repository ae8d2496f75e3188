// A plan follows from how the operands lie in memory: wgmma reads B from shared memory, contiguous
// along K unless it has 16 bits, and only A can come from registers. So when B needs a cast or a
// transposition and A does not, they change places.
#include "passes/dot/dot_plan.h"

#include "dialects/tt/functions.h"
#include "dialects/tt/scaled_dot.h"
#include "dialects/ttg/block_scales.h"
#include "dialects/ttg/dot.h"
#include "dialects/ttg/module.h"
#include "dialects/ttg/threads.h"
#include "dialects/ttng/placement.h"
#include "dialects/ttng/products.h"
#include "dialects/ttng/tensor_memory.h"
#include "gpu/conversion.h"
#include "passes/dot/result_layouts.h"
#include "passes/dot/split_tf32.h"
#include "utils/bits.h"

// ldmatrix transposes 16-bit units, and a thread's loads are as wide as its neighbours allow.
static bool gains_from_interleaving(const DotOperand *operand) {
  Origin origin = origin_of(operand);
  Type type = type_of(origin.tile);
  int across = 2 * rank_of(type) - 3 - operand->k_dim;
  return !origin.along_k && element_bits(type) != 16 && element_bits(type) < 64 &&
         dim_size(type_of(operand->tile), across) >= WARP_ROWS;
}

// How many elements along K lie in a word, if the operand is loaded as bytes along K; else 0.
static int packed_along_k(const DotOperand *operand) {
  Origin origin = origin_of(operand);
  bool is_bytes = exists(origin.tile) && origin.along_k && element_bits(type_of(origin.tile)) == 8;
  return is_bytes ? BANK_BYTES << origin.in_pairs : 0;
}

// Of both, once they are widened, and split for three dots.
static int64_t operand_bytes(Op dot, const MultiplyRow *row) {
  int64_t elements = element_count(operand_type(dot, 0)) + element_count(operand_type(dot, 1));
  return (elements << (row->rounds_to_tf32 && asks_for_three_dots(dot))) * scalar_bits(row->a) / 8;
}

// Whether they fit in shared memory, and leave room for other ops' scratch.
static bool operands_fit(Op dot, const MultiplyRow *row, const Target *target) {
  return operand_bytes(dot, row) <= target->shared_bytes * 2 / 3;
}

// Plans the transposed product, of which `shape` becomes the shape.
static void exchange_operands(DotPlan *plan, Shape *shape, Product p, const Target *target) {
  plan->row =
      multiply_row(target, plan->row->unit, (Product){p.b, p.a, p.accumulator, p.allows_tf32, p.k});
  DotOperand first = plan->operands[0];
  plan->operands[0] = plan->operands[1];
  plan->operands[1] = first;
  for (int i = 0; i < COUNT_OF(plan->operands); i++) plan->operands[i].transposed ^= true;
  plan->transposed = true;
  *shape = (Shape){2, {shape->size[1], shape->size[0]}};
}

// wgmma

static bool can_run_across_k(const DotOperand *operand, Scalar wanted) {
  return scalar_bits(wanted) == 16 && dim_size(type_of(operand->tile), 1 - operand->k_dim) >= 16;
}

// Whether its rows can run in shared memory as they do in global memory.
static bool keeps_direction(const DotOperand *operand, Scalar wanted) {
  return origin_of(operand).along_k || can_run_across_k(operand, wanted);
}

// Whether it can be copied to shared memory and read there, without passing through registers.
static bool is_direct(const DotOperand *operand, Scalar wanted) {
  return same(origin_of(operand).tile, operand->tile) &&
         scalar_of(type_of(operand->tile)) == wanted && keeps_direction(operand, wanted);
}

// A computed tile's rows are taken to run along its last dimension, whichever dot reads it.
static void place_in_panels(DotOperand *operand, Scalar wanted) {
  Origin origin = origin_of(operand);
  operand->in_panels = true;
  operand->panels_along_k = (exists(origin.tile) ? origin.along_k : operand->k_dim == 1) ||
                            !can_run_across_k(operand, wanted);
}

static bool prefers_exchange(const DotOperand *a, const DotOperand *b, const MultiplyRow *row) {
  if (is_direct(b, row->b)) return false;
  return is_direct(a, row->a) ||
         (exists(origin_of(a).tile) && keeps_direction(a, row->a) && !keeps_direction(b, row->b));
}

static bool plan_warp_groups(Op dot, const Target *target, bool chained, DotPlan *found) {
  Product product = product_after_split(dot);
  Shape shape = shape_of(result_type(dot, 0));
  const MultiplyRow *row = multiply_row(target, UNIT_WARP_GROUP, product);
  if (row && needs_precise_sums(dot, row)) {
    product.a = product.b = SCALAR_F16;
    row = multiply_row(target, UNIT_WARP_GROUP, product);
  }
  if (!row || row->accumulator != product.accumulator || product.k < row->k || shape.rank != 2 ||
      module_num_warps(dot) < WARP_GROUP_WARPS || !operands_fit(dot, row, target))
    return false;
  int64_t m = shape.size[0], n = shape.size[1];

  DotPlan plan = {row, .operands = {operand_of(dot, 0), operand_of(dot, 1)}};
  DotOperand *a = &plan.operands[0], *b = &plan.operands[1];
  if (!chained && n >= GROUP_ROWS && m >= GROUP_ROWS / 2 && prefers_exchange(a, b, row))
    exchange_operands(&plan, &shape, product, target);
  if (shape.size[0] < GROUP_ROWS || shape.size[1] < MIN_COLUMNS) return false;

  if (is_direct(a, plan.row->a)) place_in_panels(a, plan.row->a);
  place_in_panels(b, plan.row->b);
  MmaTiling tiling = spread_team(plan.row, shape, module_team(dot), chained);
  if (!a->in_panels && !chained && gains_from_interleaving(a))
    tiling.interleaved = INTERLEAVED_ROWS;
  plan.encoding = mma_encoding(op_context(dot), &tiling);
  plan.k_width = row_k_width(plan.row);
  *found = plan;
  return true;
}

// tcgen05

// Only a kernel of four warps or more has tensor memory, and both operands go whole to shared
// memory.
static bool has_room_for_tcgen05(Op dot, int64_t operand_bytes, const Target *target) {
  return function_is_public(enclosing_op(dot, OP_TT_FUNC)) &&
         module_num_warps(dot) >= WARP_GROUP_WARPS &&
         operand_bytes <= target->shared_bytes - 2 * SCRATCH_BUDGET_BYTES;
}

// Sets the encoding, and returns the buffer for the sums; null if there is none.
static Type place_in_rows(Op dot, Shape shape, bool chained, DotPlan *plan) {
  if (shape.size[0] < GROUP_ROWS || shape.size[1] < 2 * MIN_COLUMNS) return NO_TYPE;
  plan->encoding = row_encoding(dot, shape, plan->row, chained);
  // Only tf32 must be contiguous along K.
  for (int i = 0; i < COUNT_OF(plan->operands); i++) {
    DotOperand *operand = &plan->operands[i];
    operand->in_panels = true;
    operand->panels_along_k = plan->row->rounds_to_tf32 || origin_of(operand).along_k;
  }
  return sums_buffer_type(tensor_type(&shape, element_type(result_type(dot, 0)), plan->encoding));
}

// Few rows times scaled weights become the transposed product, whose left factor can stay out of
// shared memory.
static bool plan_tensor_memory(Op dot, const Target *target, bool chained, DotPlan *found) {
  Product product = product_after_split(dot);
  Shape shape = shape_of(result_type(dot, 0));
  const MultiplyRow *row = multiply_row(target, UNIT_BLOCK, product);
  if (!row || row->accumulator != product.accumulator || product.k < row->k || shape.rank != 2 ||
      !has_room_for_tcgen05(dot, operand_bytes(dot, row), target))
    return false;
  DotPlan plan = *found;
  plan.row = row;
  if (shape.size[0] < GROUP_ROWS && is_decoded_from_blocks(&plan.operands[1]))
    exchange_operands(&plan, &shape, product, target);
  if (!exists(place_in_rows(dot, shape, chained, &plan))) return false;
  *found = plan;
  return true;
}

// Beside anything but e2m1, e2m1 is padded. Its pairs are those along a buffer's rows.
static bool plan_scaled_tensor_memory(Op dot, const Target *target, bool chained, DotPlan *plan) {
  plan->row = block_scaled_row(dot, target);
  if (!plan->row || module_num_warps(dot) < WARP_GROUP_WARPS) return false;
  Type sums = place_in_rows(dot, shape_of(result_type(dot, 0)), chained, plan);
  if (!exists(sums)) return false;
  int64_t bytes = 0, columns = tmem_extent(sums).columns;
  for (int i = 0; i < COUNT_OF(plan->operands); i++) {
    ScaledOperand stored = scaled_operand(dot, i);
    DotOperand *operand = &plan->operands[i];
    if (stored.packed_dim >= 0) operand->panels_along_k = stored.packed_dim == stored.k_dim;
    operand->is_padded = stored.packed_dim >= 0 && plan->row->a != SCALAR_E2M1;
    int64_t k = stored.shape.size[stored.k_dim], runs = k / plan->row->scaling.run;
    int64_t rows = tmem_part(sums).size[i];
    bytes += rows * (k * scalar_bits(plan->row->a) / 8 + runs);
    columns += MAX(rows, TMEM_LANES) / WARP_SIZE * MAX(1, runs / TMEM_COLUMN_BYTES);
  }
  return columns <= TMEM_COLUMNS && has_room_for_tcgen05(dot, bytes, target);
}

// mma.sync

// TUNING: for tf32 this saves a quarter of the loop in sm_120a's machine code. It has not been
// timed, so the targets before Blackwell's go without.
static bool has_wider_operands(const MultiplyRow *row, const Target *target) {
  return scalar_bits(row->a) == 16 || (row->rounds_to_tf32 && target_has(target, FEATURE_FP4_CVT));
}

// K's order is free if both operands agree, so bytes keep the order that ldmatrix gives them. The
// other operand is then loaded in vectors, which land in the right registers only for B.
static void keep_byte_order(DotPlan *plan, Shape *shape, Op dot, const Target *target) {
  int a = packed_along_k(&plan->operands[0]), b = packed_along_k(&plan->operands[1]);
  if (!(a || b) || dot_product(dot).k < 2 * MAX_VECTOR_BYTES ||
      !has_wider_operands(plan->row, target))
    return;
  if (!a && (shape->rank != 2 || shape->size[1] < WARP_ROWS)) return;
  if (!a) exchange_operands(plan, shape, product_after_split(dot), target);
  plan->k_width = MAX(a, b);
}

// A thread holds a result's columns in pairs. With K in that order, tf32 needs no shuffles either.
static void keep_result_order(DotPlan *plan, Op dot) {
  const DotOperand *a = &plan->operands[0];
  if (plan->row->rounds_to_tf32 && dot_product(dot).k >= plan->row->k && !a->transposed &&
      follows_from_dot(a->tile))
    plan->k_width = 2;
}

static Attr warp_encoding(Op dot, const DotPlan *plan, Shape shape, bool chained) {
  MmaTiling tiling = spread_team(plan->row, shape, module_team(dot), chained);
  if (plan->row->unit == UNIT_WARP && !chained) {
    if (gains_from_interleaving(&plan->operands[0])) tiling.interleaved |= INTERLEAVED_ROWS;
    // B's neighbours go to different instructions, so wider ones would need moves.
    if (gains_from_interleaving(&plan->operands[1]) && tiling.columns >= WARP_ROWS &&
        element_bits(type_of(origin_of(&plan->operands[1]).tile)) == 8)
      tiling.interleaved |= INTERLEAVED_COLUMNS;
  }
  return mma_encoding(op_context(dot), &tiling);
}

DotPlan plan_scaled_dot(Op dot, const Target *target, bool chained) {
  DotPlan plan = {.operands = {operand_of(dot, 0), operand_of(dot, 1)}};
  if (plan_scaled_tensor_memory(dot, target, chained, &plan)) return plan;
  plan.row = scaled_row(dot, target, UNIT_WARP);
  if (plan.row) plan.encoding = warp_encoding(dot, &plan, shape_of(result_type(dot, 0)), chained);
  return plan;
}

DotPlan plan_dot(Op dot, const Target *target, bool chained) {
  DotPlan plan = {best_multiply_row(target, product_after_split(dot)),
                  .operands = {operand_of(dot, 0), operand_of(dot, 1)}};
  if (plan_warp_groups(dot, target, chained, &plan) ||
      plan_tensor_memory(dot, target, chained, &plan))
    return plan;
  if (plan.row->unit == UNIT_THREAD) {
    plan.encoding = register_tile_encoding(dot);
    plan.widens_late = !operands_fit(dot, plan.row, target);
    return plan;
  }
  Shape shape = shape_of(result_type(dot, 0));
  plan.k_width = row_k_width(plan.row);
  if (plan.row->unit == UNIT_WARP && !chained) keep_byte_order(&plan, &shape, dot, target);
  if (plan.row->unit == UNIT_WARP && chained) keep_result_order(&plan, dot);
  plan.encoding = warp_encoding(dot, &plan, shape, chained);
  return plan;
}
