// Which way a warp's lanes should go depends on which stride is 1. Triton makes a constant of that
// one, unless the kernel forbids it. Then the strides are tested:
//
//   x = load(p + i[:, None] * s + j[None, :] * t)
//
//   if t == 1:    x = load(p + i[:, None] * s + j[None, :])          lanes along j
//   elif s == 1:  x = load(p + i[:, None] + j[None, :] * t)          lanes along i
//   else:         x = load(p + i[:, None] * s + j[None, :] * t)
#include "analysis/alignment.h"
#include "analysis/rare_paths.h"
#include "analysis/user_code.h"
#include "dialects/tt/dimensions.h"
#include "ir/rewrite.h"
#include "passes/compare.h"
#include "passes/list.h"
#include "passes/loops.h"
#include "passes/ttir/frugal_path.h"

// TUNING: a quarter of a warp. Fewer lanes along a dimension save too few sectors.
enum { LEAST_LENGTH = 8 };
// Bounds the search through one address.
enum { MAX_STEPS = 256 };

typedef struct Search {
  const Alignments *alignments;
  int steps_left;
} Search;

typedef struct Tested {
  Op access;
  Values strides;
} Tested;

// The function's parameter that every element is; null if there is none.
static Value open_parameter(Value value) {
  for (Op op; exists(op = defining_op(value)); value = op_operand(op, 0))
    if (op_kind(op) != OP_TT_SPLAT && op_kind(op) != OP_ARITH_EXTSI) return NO_VALUE;
  bool is_parameter = op_kind(block_parent(value_block(value))) == OP_TT_FUNC;
  return is_parameter && is_int(type_of(value)) ? value : NO_VALUE;
}

// A parameter that may be 1, by which the tensor grows along `dim`; null if there is none.
static Value stride_along(Search *s, Value tensor, int dim) {
  Op op = defining_op(tensor);
  if (!exists(op) || dim_size(type_of(tensor), dim) < LEAST_LENGTH || --s->steps_left < 0)
    return NO_VALUE;
  switch (op_kind(op)) {
  case OP_TT_EXPAND_DIMS:
  case OP_TT_BROADCAST:
  case OP_ARITH_EXTSI: return stride_along(s, op_operand(op, 0), operand_dim(op, dim));
  case OP_TT_ADDPTR:
  case OP_ARITH_ADDI: {
    Value stride = stride_along(s, op_operand(op, 0), dim);
    return exists(stride) ? stride : stride_along(s, op_operand(op, 1), dim);
  }
  case OP_ARITH_MULI:
    for (int side = 0; side < 2; side++) {
      Value stride = open_parameter(op_operand(op, side));
      if (exists(stride) && value_divisibility(s->alignments, stride, 0) == 1 &&
          value_contiguity(s->alignments, op_operand(op, !side), dim) >= LEAST_LENGTH)
        return stride;
    }
    return NO_VALUE;
  default: return NO_VALUE;
  }
}

// Those of the last two dimensions that have such strides, last first. Fewer decide nothing.
static Values deciding_strides(Arena *arena, const Alignments *alignments, Value pointers) {
  Search s = {alignments, MAX_STEPS};
  Values strides = {0};
  for (int dim = rank_of(type_of(pointers)) - 1; dim >= 0; dim--) {
    if (value_contiguity(alignments, pointers, dim) > 1) return (Values){0};
    Value stride = strides.count < 2 ? stride_along(&s, pointers, dim) : NO_VALUE;
    if (exists(stride)) PUSH(arena, strides, stride);
  }
  return strides.count == 2 ? strides : (Values){0};
}

// Repeats the index arithmetic behind the value, on what `copies` has in place of its inputs.
static void repeat_indices(Builder *b, Value value, Map *copies, int *steps_left) {
  Op op = defining_op(value);
  if (!exists(op) || !is_index_arithmetic(op) || set_has(copies, value.ptr) || --*steps_left < 0)
    return;
  for (int i = 0; i < operand_count(op); i++)
    repeat_indices(b, op_operand(op, i), copies, steps_left);
  clone_op(b, op, copies);
}

static void test_stride(Arena *arena, Op access, Value stride) {
  Builder b = builder_before(arena, access);
  Value one = build_int(&b, type_of(stride), 1);
  Value is_one = build_compare(&b, CMPI_EQ, stride, one);
  Builder then = build_fast_path_before(arena, access, op_results(arena, access), is_one);
  Map copies = {.arena = arena};
  map_value(&copies, stride, one);
  repeat_indices(&then, op_operand(access, 0), &copies, &(int){MAX_STEPS});
  build_scf_yield(&then, op_results(arena, clone_op(&then, access, &copies)));
}

// A load under a test cannot run ahead of its iteration.
static bool is_candidate(Arena *arena, Op op) {
  Op loop = enclosing_op(op, OP_SCF_FOR);
  return !exists(encoding_of(operand_type(op, 0))) && !runs_rarely(op) &&
         !(op_kind(op) == OP_TT_LOAD && exists(loop) && loop_multiplies(arena, loop));
}

static bool test_strides(PassRun *run) {
  if (may_tell_threads_apart(run->arena, run->module)) return true;
  Ops ops = ops_under(run->arena, run->module);
  VEC(Tested) all = {0};
  const Alignments *alignments = NULL;
  FOR_EACH (op, ops) {
    if (!is_tensor_access(*op) || rank_of(operand_type(*op, 0)) < 2) continue;
    if (!alignments) alignments = analyze_alignments(run->arena, run->module);
    Values strides = deciding_strides(run->arena, alignments, op_operand(*op, 0));
    if (strides.count && is_candidate(run->arena, *op) && pass_allows_rewrite(run, *op))
      PUSH(run->arena, all, (Tested){*op, strides});
  }
  FOR_EACH (tested, all)
    FOR_EACH (stride, tested->strides) test_stride(run->arena, tested->access, *stride);
  if (all.count) canonicalize_ops(run->module);
  return true;
}

const Pass test_strides_pass = {
    .flag = "test-strides",
    .summary = "Test at run time which way a tile lies, where its strides are parameters",
    .description = "If the strides of two of a tile's dimensions are parameters without a hint, "
                   "and no dimension is known to be contiguous, the access gets a version for each "
                   "of them being 1. `--coalesce` then lays each version out for itself. Loads in "
                   "a loop of dots are left alone.",
    .run = test_strides,
};
