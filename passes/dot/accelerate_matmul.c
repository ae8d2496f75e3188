// --accelerate-matmul gives each dot the fastest row of the multiply table:
//   1. dot_plan.c chooses the row, the result's layout and each operand's way there;
//   2. in a cluster, own_parts.c divides the operands' loads as the result is divided;
//   3. each operand is widened to the row's type, and converted to the layout of that type;
//   4. a tf32x3 dot becomes three tf32 dots.
//
// A dot for wgmma or tcgen05 stays a tt.dot that loads its operands from buffers, so that the
// passes after this one need no second case. --issue-wgmma or --issue-tcgen05 then drops those
// loads.
#include "analysis/rare_paths.h"
#include "dialects/ops.h"
#include "dialects/ttg/block_scales.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/module.h"
#include "dialects/ttg/tma_format.h"
#include "ir/rewrite.h"
#include "passes/dot/dot_plan.h"
#include "passes/dot/dot_remarks.h"
#include "passes/dot/fit_buffers.h"
#include "passes/dot/own_parts.h"
#include "passes/dot/scale_buffers.h"
#include "passes/dot/split_tf32.h"
#include "passes/dot/tile_buffers.h"
#include "passes/layout/layout_rules.h"
#include "passes/list.h"
#include "passes/schedule/count_runs.h"

// Whether a dot's result becomes operand A of another, as in attention.
static bool has_chained_dots(Arena *arena, Op function) {
  Map from_dot = {.arena = arena};
  Ops ops = ops_under(arena, function);
  FOR_EACH (op, ops) {
    bool derived = is_dot(*op);
    if (derived && set_has(&from_dot, op_operand(*op, 0).ptr)) return true;
    for (int i = 0; i < operand_count(*op); i++)
      derived |= set_has(&from_dot, op_operand(*op, i).ptr);
    for (int i = 0; derived && i < result_count(*op); i++)
      set_add(&from_dot, op_result(*op, i).ptr);
    if (op_kind(*op) != OP_SCF_YIELD || op_kind(op_parent(*op)) != OP_SCF_IF) continue;
    for (int i = 0; i < operand_count(*op); i++)
      if (set_has(&from_dot, op_operand(*op, i).ptr))
        set_add(&from_dot, op_result(op_parent(*op), i).ptr);
  }
  return false;
}

static Value widen(Builder *b, Value value, Scalar wide) {
  Scalar narrow = scalar_of(type_of(value));
  Type type = with_element(type_of(value), scalar_type(b->context, wide));
  if (narrow == wide) return value;
  if (!scalar_is_float(wide)) return build_arith_extsi(b, type, value);
  if (!scalar_is_float(narrow)) return build_arith_sitofp(b, type, value);
  return scalar_bits(narrow) == 8 ? build_tt_fp_to_fp(b, type, value)
                                  : build_arith_extf(b, type, value);
}

// A tile that TMA brings is divided as its tensor map says, so that the two buffers can be one.
static Cuts buffer_cuts(const DotOperand *operand, Type result) {
  Op load = defined_by(operand->tile, OP_TT_DESCRIPTOR_LOAD);
  if (exists(load) && is_tma_access(load)) return access_swizzle(load).cuts;
  Layout read = layout_of(result);
  if (operand->transposed) read = layout_transpose(&read, (int[]){1, 0});
  return layout_cuts(&read);
}

static Value build_through_panels(Builder *b, const DotOperand *operand, Type result) {
  Type tile = type_of(operand->tile);
  int contiguous = operand->panels_along_k ? operand->k_dim : 1 - operand->k_dim;
  int bytes = stored_bytes(tile);
  Cuts cuts = buffer_cuts(operand, result);
  Shape part = cuts_part(&cuts, shape_of(tile));
  int64_t row_bytes = part.size[contiguous] * bytes << operand->is_padded;
  Swizzle swizzle = panel_swizzle(2, contiguous == 0, bytes, widest_swizzle_bytes(row_bytes));
  swizzle.cuts = cuts;
  swizzle.is_padded = operand->is_padded;
  Value view = build_tile_buffer(b->arena, operand->tile, &swizzle);
  if (operand->transposed) view = build_transposed_view(b, view, matrix_transposition(b->context));
  return build_ttg_local_load(b, result, view, NO_VALUE);
}

static Value build_operand(Builder *b, const DotPlan *plan, int index, Value from) {
  DotOperand operand = plan->operands[index];
  operand.tile = from;
  const MultiplyRow *row = plan->row;
  if (!plan->widens_late) operand.tile = widen(b, operand.tile, index == 0 ? row->a : row->b);
  Attr encoding = dot_operand_encoding(plan->encoding, index, plan->k_width);
  Type tile = type_of(operand.tile);
  Shape flipped = {2, {dim_size(tile, 1), dim_size(tile, 0)}};
  if (operand.in_panels)
    return build_through_panels(b, &operand,
                                operand.transposed
                                    ? tensor_type(&flipped, element_type(tile), encoding)
                                    : with_encoding(tile, encoding));
  if (operand.transposed)
    operand.tile = build_transposed(b, operand.tile, matrix_transposition(b->context));
  return build_in_encoding(b, operand.tile, encoding);
}

// An operand that goes to registers is split there, so that only one tile crosses shared memory.
static Tf32Parts build_parts(Builder *b, const DotPlan *plan, int index) {
  Value tile = plan->operands[index].tile;
  if (!plan->operands[index].in_panels) return split_tf32(b, build_operand(b, plan, index, tile));
  Tf32Parts parts = split_tf32(b, tile);
  parts.high = build_operand(b, plan, index, parts.high);
  parts.low = build_operand(b, plan, index, parts.low);
  return parts;
}

static Value build_product(Builder *b, Op dot, const DotPlan *plan, Value sum) {
  if (plan->row->rounds_to_tf32 && asks_for_three_dots(dot)) {
    Tf32Parts left = build_parts(b, plan, 0);
    return build_three_dots(b, dot, left, build_parts(b, plan, 1), sum);
  }
  Value left = build_operand(b, plan, 0, plan->operands[0].tile);
  Value right = build_operand(b, plan, 1, plan->operands[1].tile);
  Op faster = build_like(b, dot, TYPES(type_of(sum)), VALUES(left, right, sum));
  if (plan->row->rounds_to_tf32) tt_dot_set_input_precision(faster, INPUT_PRECISION_TF32);
  return op_result(faster, 0);
}

static void accelerate(PassRun *run, Op dot, bool chained) {
  DotPlan plan = plan_dot(dot, run->target, chained);
  Attr old_encoding = encoding_of(result_type(dot, 0));
  if (run->remarks && !runs_rarely(dot)) remark_on_dot(run->arena, dot, plan.row, run->target);
  if (same(plan.encoding, old_encoding) || !pass_allows_rewrite(run, dot)) return;

  for (int i = 0; i < COUNT_OF(plan.operands); i++) load_own_parts(run->arena, &plan, i);
  store_own_parts(run->arena, &plan, dot);
  Builder b = builder_before(run->arena, dot);
  Attr order = matrix_transposition(b.context);
  Value sum = plan.transposed ? build_transposed(&b, tt_dot_c(dot), order) : tt_dot_c(dot);
  sum = build_product(&b, dot, &plan, build_in_encoding(&b, sum, plan.encoding));
  if (plan.transposed) sum = build_transposed(&b, sum, order);
  replace_op(dot, VALUES(build_in_encoding(&b, sum, old_encoding)));
}

static void lay_out_scaled_operand(Arena *arena, Op dot, const DotPlan *plan, int index) {
  load_own_parts(arena, plan, index);
  int k_width = scaled_k_width(dot, index, plan->row);
  convert_operand(arena, dot, index, dot_operand_encoding(plan->encoding, index, k_width));
  Value scales = scaled_operand(dot, index).scale;
  if (!exists(scales)) return;
  Layout layout = scale_layout(operand_type(dot, index), index, type_of(scales));
  int position = index ? operand_count(dot) - 1 : DOT_ACCUMULATOR + 1;
  convert_operand(arena, dot, position, encoding_from_layout(op_context(dot), &layout));
}

// Made once, ahead of any loop.
static Value build_unit_scales(Arena *arena, Op dot, int index, Scaling scaling) {
  ScaledOperand operand = scaled_operand(dot, index);
  Shape shape = {2, {operand.shape.size[index], operand.shape.size[operand.k_dim] / scaling.run}};
  Builder b = builder_at_start(arena, op_block(nest_around(dot)), op_loc(dot));
  Type type = tensor_type(&shape, scalar_type(b.context, scaling.type),
                          default_encoding(b.context, &shape, module_team(dot)));
  return build_number(&b, type, scalar_is_float(scaling.type) ? 1 : EXPONENT_OF_ONE);
}

static void lay_out_for_tcgen05(Arena *arena, Op dot, const DotPlan *plan) {
  Builder b = builder_before(arena, dot);
  Type sums = with_encoding(result_type(dot, 0), plan->encoding);
  Values operands = values_new(arena, DOT_FIRST_SCALES + COUNT_OF(plan->operands));
  operands.at[DOT_ACCUMULATOR] = dot_addend(dot);
  for (int i = 0; i < COUNT_OF(plan->operands); i++) {
    load_own_parts(arena, plan, i);
    const DotOperand *operand = &plan->operands[i];
    Type stored = with_element(operand_type(dot, i), element_type(type_of(operand->tile)));
    operands.at[i] = build_through_panels(
        &b, operand, with_encoding(stored, dot_operand_encoding(plan->encoding, i, plan->k_width)));
    Value scales = scaled_operand(dot, i).scale;
    if (!exists(scales)) scales = build_unit_scales(arena, dot, i, plan->row->scaling);
    operands.at[DOT_FIRST_SCALES + i] = build_scales_for_tcgen05(&b, scales, i, sums);
  }
  set_operands(dot, operands);
  op_set_attr(dot, "operandSegmentSizes",
              attr_i32_array(b.context, (int32_t[]){1, 1, 1, 1, 1}, operands.count));
}

static void accelerate_scaled(PassRun *run, Op dot, bool chained) {
  DotPlan plan = plan_scaled_dot(dot, run->target, chained);
  if (!plan.row || !pass_allows_rewrite(run, dot)) return;
  if (run->remarks)
    report(op_loc(dot), SEVERITY_REMARK, "this dot runs on %s", plan.row->instruction);
  if (plan.row->unit == UNIT_BLOCK) lay_out_for_tcgen05(run->arena, dot, &plan);
  else
    for (int i = 0; i < COUNT_OF(plan.operands); i++)
      lay_out_scaled_operand(run->arena, dot, &plan, i);
  convert_operand(run->arena, dot, DOT_ACCUMULATOR, plan.encoding);
  convert_result(run->arena, op_result(dot, 0), plan.encoding);
}

static Ops unaccelerated_dots(Arena *arena, Op function, OpKind kind) {
  Ops ops = ops_under(arena, function), dots = {0};
  FOR_EACH (op, ops)
    if (op_kind(*op) == kind && encoding_kind(encoding_of(result_type(*op, 0))) == ENCODING_BLOCKED)
      PUSH(arena, dots, *op);
  return dots;
}

// Those that have no instruction become plain dots.
static bool accelerate_scaled_dots(PassRun *run) {
  FOR_OPS (function, op_body(run->module, 0)) {
    Ops dots = unaccelerated_dots(run->arena, function, OP_TT_DOT_SCALED);
    bool chained = dots.count && has_chained_dots(run->arena, function);
    FOR_EACH (dot, dots) accelerate_scaled(run, *dot, chained);
  }
  return pass_call(run, &decompose_scaled_dot_pass);
}

static bool accelerate_matmul(PassRun *run) {
  if (!module_num_warps(run->module)) return true;
  if (!accelerate_scaled_dots(run)) return false;
  bool has_dots = false;
  FOR_OPS (function, op_body(run->module, 0)) {
    Ops dots = unaccelerated_dots(run->arena, function, OP_TT_DOT);
    if (dots.count == 0 && !unaccelerated_dots(run->arena, function, OP_TT_DOT_SCALED).count)
      continue;
    has_dots = true;
    bool chained = has_chained_dots(run->arena, function);
    FOR_EACH (dot, dots) accelerate(run, *dot, chained);
    erase_dead_ops(run->arena, function);
  }
  if (has_dots && has_async_dots(run->target)) fit_buffers(run);
  return true;
}

const Pass accelerate_matmul_pass = {
    .flag = "accelerate-matmul",
    .summary = "Put each dot on the target's fastest multiply instruction",
    .description =
        "Gives each `tt.dot` in a blocked layout the layouts of a tensor-core instruction, after "
        "any widening that changes no value. A dot that tensor cores cannot compute, such as ieee "
        "f32, gets a square tile for each thread and runs on `dp4a` or multiply-add. `tf32x3` and "
        "`bf16x3` become three tf32 dots. A `tt.dot_scaled` gets the layouts of a block-scaled "
        "instruction, or is decomposed. With `remarks`, it says what each dot got, and why if "
        "that is not the fastest instruction.",
    .uses = USES_TARGET | USES_REMARKS,
    .run = accelerate_matmul,
};
