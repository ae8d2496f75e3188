// --accelerate-matmul gives each dot the fastest row of the multiply table:
//   1. a tf32x3 dot becomes three tf32 dots;
//   2. the row decides the result's layout, with the warps spread to load least;
//   3. each operand is widened to the row's type, and converted to the layout of that type.
#include "dialects/ops.h"
#include "dialects/ttg/dot.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "passes/gpu/dot_remarks.h"
#include "passes/gpu/split_tf32.h"
#include "passes/list.h"
#include "utils/bits.h"
#include "utils/rewrite.h"

enum { MMA_ROWS = 16, THREAD_TILE_COLUMNS = 4 };

// Whether a dot's result becomes operand A of another, as in attention.
static bool has_chained_dots(Arena *arena, Op function) {
  Map from_dot = {.arena = arena};
  Ops ops = ops_under(arena, function);
  FOR_EACH (op, ops) {
    bool derived = op_kind(*op) == OP_TT_DOT;
    if (derived && set_has(&from_dot, tt_dot_a(*op).ptr)) return true;
    for (int i = 0; i < operand_count(*op); i++)
      derived |= set_has(&from_dot, op_operand(*op, i).ptr);
    for (int i = 0; derived && i < result_count(*op); i++)
      set_add(&from_dot, op_result(*op, i).ptr);
  }
  return false;
}

// Doubles the count along the dimension that leaves the squarest piece of `rest`, and halves that
// piece. A batch goes first, as its parts share no operand.
static void split_once(Shape *rest, int *counts, int64_t least_rows, bool rows_first) {
  int m = rest->rank - 2, n = rest->rank - 1;
  bool by_rows = rest->size[m] > least_rows && (rows_first || rest->size[m] >= rest->size[n]);
  int dim = m > 0 && rest->size[0] > 1 ? 0 : by_rows ? m : n;
  counts[dim] *= 2;
  rest->size[dim] = MAX(1, rest->size[dim] / 2);
}

// A warp with whole rows hands its result to the next dot without leaving its registers.
static Attr tensor_core_encoding(Op dot, const MultiplyRow *row, bool chained) {
  Shape rest = shape_of(result_type(dot, 0));
  int warps[] = {1, 1, 1};
  for (int count = 1; count < module_num_warps(dot); count *= 2)
    split_once(&rest, warps, MMA_ROWS, chained);
  return mma_encoding(op_context(dot), row->unit, rest.rank, warps);
}

// A thread with an m by n tile loads m + n values for m * n multiplies, so tiles are square.
static Attr register_tile_encoding(Op dot) {
  Shape rest = shape_of(result_type(dot, 0));
  Blocking blocking = unit_blocking(rest.rank);
  for (int count = 1; count < module_num_warps(dot); count *= 2)
    split_once(&rest, blocking.warps_per_cta, 1, false);
  for (int count = 1; count < WARP_SIZE; count *= 2)
    split_once(&rest, blocking.threads_per_warp, 1, false);
  blocking.size_per_thread[rest.rank - 1] = (int)MIN(THREAD_TILE_COLUMNS, rest.size[rest.rank - 1]);
  return blocked_encoding(op_context(dot), &blocking);
}

static Value convert(Builder *b, Value value, Attr encoding) {
  return build_ttg_convert_layout(b, with_encoding(type_of(value), encoding), value);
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

// For a thread's own multiply-add the lowering widens, as the layout does not depend on the type.
static Value prepare_operand(Builder *b, Op dot, int index, const MultiplyRow *row, Attr parent) {
  Value operand = op_operand(dot, index);
  Op conversion = defined_by(operand, OP_TTG_CONVERT_LAYOUT);
  if (exists(conversion)) operand = ttg_convert_layout_src(conversion);
  if (row->unit == UNIT_THREAD) return convert(b, operand, dot_operand_encoding(parent, index, 0));
  Scalar wide = index == 0 ? row->a : row->b;
  return convert(b, widen(b, operand, wide), dot_operand_encoding(parent, index, row_k_width(row)));
}

static void accelerate(PassRun *run, Op dot, bool chained) {
  const MultiplyRow *row = best_multiply_row(run->target, dot_product(dot));
  Attr encoding = row->unit == UNIT_THREAD ? register_tile_encoding(dot)
                                           : tensor_core_encoding(dot, row, chained);
  Type old_type = result_type(dot, 0);
  if (same(encoding, encoding_of(old_type))) return;
  Builder b = builder_before(run->arena, dot);
  Value left = prepare_operand(&b, dot, 0, row, encoding);
  Value right = prepare_operand(&b, dot, 1, row, encoding);
  Value sum = convert(&b, tt_dot_c(dot), encoding);
  Op faster = build_like(&b, dot, TYPES(type_of(sum)), VALUES(left, right, sum));
  if (row->rounds_to_tf32) tt_dot_set_input_precision(faster, INPUT_PRECISION_TF32);
  replace_op(dot, VALUES(convert(&b, op_result(faster, 0), encoding_of(old_type))));
}

static Ops unaccelerated_dots(Arena *arena, Op function) {
  Ops ops = ops_under(arena, function), dots = {0};
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TT_DOT &&
        encoding_kind(encoding_of(result_type(*op, 0))) == ENCODING_BLOCKED)
      PUSH(arena, dots, *op);
  return dots;
}

static bool accelerate_matmul(PassRun *run) {
  if (!module_num_warps(run->module)) return true;
  FOR_OPS (function, op_body(run->module, 0)) {
    Ops dots = unaccelerated_dots(run->arena, function);
    if (dots.count == 0) continue;
    bool chained = has_chained_dots(run->arena, function);
    FOR_EACH (dot, dots) {
      if (run->remarks) remark_on_dot(run->arena, *dot, run->target);
      if (splits_into_tf32(*dot, run->target)) split_into_tf32(run->arena, *dot);
    }
    dots = unaccelerated_dots(run->arena, function);
    FOR_EACH (dot, dots) accelerate(run, *dot, chained);
    erase_dead_ops(run->arena, function);
  }
  return true;
}

const Pass accelerate_matmul_pass = {
    .flag = "accelerate-matmul",
    .summary = "Put each dot on the target's fastest multiply instruction",
    .description =
        "Gives each `tt.dot` in a blocked layout the layouts of a tensor-core instruction, after "
        "any widening that changes no value. A dot that tensor cores cannot compute, such as ieee "
        "f32, gets a square tile for each thread and runs on `dp4a` or multiply-add. `tf32x3` and "
        "`bf16x3` become three tf32 dots. With `remarks`, it says what each dot got, and why if "
        "that is not the fastest instruction.",
    .uses = USES_TARGET | USES_REMARKS,
    .run = accelerate_matmul,
};
