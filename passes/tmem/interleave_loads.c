// A load from tensor memory moves down to its first use. One that is only cut into its left and
// right half, as an epilogue in subtiles does, becomes a load of each:
//
//   %x = tmem_load %d                          %l = tmem_load (tmem_subslice %d, 0)
//   %l, %r = split (trans (reshape %x))   ->   store %l
//   store %l                                   %r = tmem_load (tmem_subslice %d, 64)
//   store %r                                   store %r
//
// So fewer sums are in registers at a time, and a product can run for longer before its wait.
#include "analysis/flow.h"
#include "dialects/effects.h"
#include "dialects/ttg/threads.h"
#include "dialects/ttng/placement.h"
#include "dialects/ttng/tensor_memory.h"
#include "ir/rewrite.h"
#include "ir/stretch.h"
#include "passes/dot/tile_buffers.h"
#include "passes/list.h"
#include "passes/schedule/multiplier.h"
#include "passes/tmem/columns.h"
#include "passes/tmem/products_of_dots.h"

// Sinking

static bool returns_sums(Op op) { return exists(op_attr(op, RETURNS_SUMS_ATTRIBUTE)); }

static bool stops_load(Op op, Value buffer, bool has_spare_columns) {
  if (op_is_terminator(op) || is_structured_control(op) || concurrent_region_count(op)) return true;
  if (!has_spare_columns && columns_for_scales(op)) return true;
  OpEffects effects = op_effects(op);
  FOR_EACH (effect, effects) {
    Action action = effect->action;
    if (action == IS_OPAQUE || action == SIGNALS || action == MEETS || action == STAYS ||
        action == RELEASES || (action != READS && may_overlap(effect->on, buffer)) ||
        (action == ALLOCATES && effect->memory == IN_TENSOR_MEMORY && !has_spare_columns))
      return true;
  }
  return false;
}

// Its buffer is given back only after it.
static void sink(Op load, bool has_spare_columns, bool takes_release_along) {
  Value buffer = ttng_tmem_load_src(load);
  Op use = uses_in(op_result(load, 0), op_block(load)).first, release = NO_OP;
  Op place = op_next(load);
  for (; exists(use) && !same(place, use); place = op_next(place)) {
    if (takes_release_along && !exists(release) && returns_sums(place)) release = place;
    else if (stops_load(place, buffer, has_spare_columns)) break;
  }
  move_before(load, place);
  if (exists(release)) move_after(release, load);
}

// Halving

// The tt.split that takes the tensor's right half from its left, after ops that only move
// elements; null if there is none.
static Op split_into_halves(Value tensor) {
  Shape shape = shape_of(type_of(tensor));
  Layout origins = layout_empty(&shape); // Register bit i is bit i of the first tensor's index.
  for (int dim = shape.rank - 1; dim >= 0; dim--) layout_complete(&origins, dim);
  int halving = origins.dim_bits[1] - 1;
  Op op = only_user(tensor);
  for (; op_kind(op) != OP_TT_SPLIT; op = only_user(op_result(op, 0))) {
    if (op_kind(op) == OP_TT_TRANS) {
      origins = layout_after_transpose(&origins, tt_trans_order(op));
    } else if (op_kind(op) == OP_TT_RESHAPE && !tt_reshape_allow_reorder(op)) {
      Shape reshaped = shape_of(result_type(op, 0));
      origins = layout_reshape(origins, &reshaped);
    } else {
      return NO_OP;
    }
  }
  for (int bit = 0; bit < origins.registers.count; bit++)
    if (origins.registers.at[bit] != (bit == halving ? 1U : 1U << (bit + (bit < halving))))
      return NO_OP;
  return halving >= 0 && rank_of(result_type(op, 0)) == 2 &&
                 dim_size(result_type(op, 0), 0) == shape.size[0]
             ? op
             : NO_OP;
}

// Returns the two loads; none if the load stays whole.
static Ops halve(const PassRun *run, Op load) {
  Op split = split_into_halves(op_result(load, 0));
  Value buffer = ttng_tmem_load_src(load);
  if (!exists(split) || tmem_layout_of(type_of(buffer)).column_parts > 1) return (Ops){0};
  MemDesc half = memdesc_of(type_of(buffer));
  half.shape.size[1] /= 2;
  Type view = memdesc_type(&half);
  if (tmem_place(type_of(buffer), 0, half.shape.size[1]) % TMEM_COLUMN_BYTES ||
      !plan_tmem_access(result_type(split, 0), view, &(TensorAccess){0}) ||
      !pass_allows_rewrite(run, load))
    return (Ops){0};
  Builder b = builder_before(run->arena, load);
  Ops halves = {0};
  for (int i = 0; i < result_count(split); i++) {
    Value part = build_ttng_tmem_subslice(&b, view, buffer, i * (int)half.shape.size[1]);
    PUSH(run->arena, halves,
         build_ttng_tmem_load(&b, TYPES(result_type(split, i)), part, NO_VALUE));
    replace_uses(op_result(split, i), op_result(LAST(halves), 0));
  }
  for (Op op = split, source; !same(op, load); op = source) {
    source = defining_op(op_operand(op, 0));
    erase_op(op);
  }
  erase_op(load);
  return halves;
}

static void interleave(const PassRun *run, Op load, bool has_spare_columns, bool is_last_part) {
  Ops halves = halve(run, load);
  for (int i = halves.count - 1; i >= 0; i--)
    interleave(run, halves.at[i], has_spare_columns, i == halves.count - 1);
  if (!halves.count && pass_allows_rewrite(run, load)) sink(load, has_spare_columns, is_last_part);
}

static bool interleave_tensor_loads(PassRun *run) {
  if (!target_has(run->target, FEATURE_TENSOR_MEMORY)) return true;
  if (!pass_call(run, &remove_tensor_memory_tokens_pass)) return false;
  bool has_spare_columns = has_columns_to_spare(run);
  Ops ops = ops_under(run->arena, run->module), loads = {0};
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TTNG_TMEM_LOAD) PUSH(run->arena, loads, *op);
  while (loads.count) interleave(run, POP(loads), has_spare_columns, false);
  return true;
}

const Pass interleave_tensor_loads_pass = {
    .flag = "interleave-tensor-loads",
    .summary = "Load from tensor memory where the values are used",
    .description = "Moves each `ttng.tmem_load` down to its first use, as far as nothing may write "
                   "its buffer. One that is only split into its left and right half becomes a load "
                   "of each.",
    .uses = USES_TARGET,
    .run = interleave_tensor_loads,
};
