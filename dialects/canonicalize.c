// Canonicalizations: simplifications that make or erase ops. --canonicalize runs them with the
// folders until nothing changes, so each one must make progress.
#include "dialects/hints.h"
#include "dialects/ops.h"
#include "ir/rewrite.h"
#include "utils/bits.h"

// Returns whether it changed anything. The builder stands before the op.
typedef bool Rewrite(Builder *b, Op op);

static bool replace(Builder *b, Op op, Values with) {
  mlirRewriterBaseReplaceOpWithValues(b->rewriter, op, with.count, with.at);
  return true;
}

static bool erase(Builder *b, Op op) {
  mlirRewriterBaseEraseOp(b->rewriter, op);
  return true;
}

static bool is_constant_mask(Value mask, bool wanted) {
  int64_t value = 0;
  return exists(mask) && match_int(mask, &value) && (value != 0) == wanted;
}

// A splat is a splat in any shape and layout.
static bool reshape_splat(Builder *b, Op op) {
  Op splat = defined_by(op_operand(op, 0), OP_TT_SPLAT);
  if (!exists(splat) || op_has_hints(op) || op_has_hints(splat)) return false;
  return replace(b, op, VALUES(build_tt_splat(b, result_type(op, 0), tt_splat_src(splat))));
}

// Broadcasts go last, where they merge and where other ops can move before them.
static bool expand_dims(Builder *b, Op op) {
  Op broadcast = defined_by(tt_expand_dims_src(op), OP_TT_BROADCAST);
  if (!exists(broadcast)) return reshape_splat(b, op);
  if (op_has_hints(op) || op_has_hints(broadcast)) return false;
  Value narrow = tt_broadcast_src(broadcast);
  Type type = result_type(op, 0);
  int axis = tt_expand_dims_axis(op);
  Shape shape = shape_insert(shape_of(type_of(narrow)), axis, 1);
  Type expanded = tensor_type(&shape, element_type(type), encoding_of(type));
  return replace(
      b, op, VALUES(build_tt_broadcast(b, type, build_tt_expand_dims(b, expanded, narrow, axis))));
}

static bool split_join(Builder *b, Op op) {
  Op join = defined_by(tt_split_src(op), OP_TT_JOIN);
  if (!exists(join) || !same(operand_type(join, 0), result_type(op, 0))) return false;
  return replace(b, op, op_operands(b->arena, join));
}

static bool load_with_constant_mask(Builder *b, Op op) {
  Type type = result_type(op, 0);
  Value mask = tt_load_mask(op), other = tt_load_other(op);
  if (is_constant_mask(mask, false) && exists(other)) return replace(b, op, VALUES(other));
  if (is_constant_mask(mask, false) && !type_holds_pointers(type))
    return replace(b, op, VALUES(build_number(b, type, 0)));
  if (!is_constant_mask(mask, true)) return false;
  return replace(b, op, VALUES(build_load_like(b, op, NO_VALUE, NO_VALUE)));
}

static bool store_with_constant_mask(Builder *b, Op op) {
  Value mask = tt_store_mask(op);
  if (is_constant_mask(mask, false)) return erase(b, op);
  if (!is_constant_mask(mask, true)) return false;
  build_like(b, op, (Types){0}, VALUES(tt_store_ptr(op), tt_store_value(op)));
  return erase(b, op);
}

static bool assert_true(Builder *b, Op op) {
  return is_constant_mask(tt_assert_condition(op), true) && erase(b, op);
}

// Some ops can give their result in any layout at no cost.
static bool convert_layout(Builder *b, Op op) {
  Op source = defining_op(ttg_convert_layout_src(op));
  OpKind kind = op_kind(source);
  bool is_sole_load = kind == OP_TTG_LOCAL_LOAD && exists(only_user(op_result(source, 0)));
  if (kind != OP_TT_MAKE_RANGE && !is_sole_load) return reshape_splat(b, op);
  // The buffer may be overwritten before the conversion, so the new load takes the old one's place.
  b->before = source;
  b->block = op_block(source);
  b->loc = op_loc(source);
  Op remade = build_like(b, source, TYPES(result_type(op, 0)), op_operands(b->arena, source));
  return replace(b, op, VALUES(op_result(remade, 0)));
}

// Shared memory can be written from any layout.
static bool store_unconverted(Builder *b, Op op) {
  Op conversion = defined_by(op_operand(op, 0), OP_TTG_CONVERT_LAYOUT);
  if (!exists(conversion)) return false;
  mlirRewriterBaseStartOpModification(b->rewriter, op);
  set_operand(op, 0, ttg_convert_layout_src(conversion));
  mlirRewriterBaseFinalizeOpModification(b->rewriter, op);
  if (!op_is_used(conversion)) erase(b, conversion);
  return true;
}

// Forms that MLIR 22's patterns would get wrong

// It takes a loop whose constant bounds are half their type apart never to run.
static bool count_wide_loop_from_zero(Builder *b, Op loop) {
  Value lower = scf_for_lower_bound(loop), counter = block_argument(op_body(loop, 0), 0);
  Type type = type_of(lower);
  int64_t first = 0, end = 0;
  if (scf_for_unsigned_cmp(loop) || !is_int(type) || !match_int(lower, &first) ||
      !match_int(scf_for_upper_bound(loop), &end) || first >= end)
    return false;
  int64_t span = sign_extend((uint64_t)end - (uint64_t)first, number_bits(type));
  if (span > 0) return false;
  mlirRewriterBaseStartOpModification(b->rewriter, loop);
  scf_for_set_lower_bound(loop, build_int(b, type, 0));
  scf_for_set_upper_bound(loop, build_int(b, type, span));
  op_set_attr(loop, "unsignedCmp", attr_unit(b->context));
  Builder inside = builder_before(b->arena, first_op(op_body(loop, 0)));
  Value shifted = build_arith_addi(&inside, counter, lower);
  replace_uses(counter, shifted);
  set_operand(defining_op(shifted), 0, counter);
  mlirRewriterBaseFinalizeOpModification(b->rewriter, loop);
  return true;
}

// It moves an scf.if into a loop's body for only the first of the arguments that get its result.
static bool use_first_of_equal_arguments(Builder *b, Op loop) {
  Values passed = values_from(op_operands(b->arena, last_op(op_body(loop, 0))), 1);
  Map firsts = {.arena = b->arena};
  bool changed = false;
  for (int i = 0; i < passed.count; i++) {
    const Value *equal = map_get(&firsts, passed.at[i].ptr);
    if (!equal) {
      map_put(&firsts, passed.at[i].ptr, &passed.at[i]);
      continue;
    }
    int first = (int)(equal - passed.at);
    Value argument = block_argument(op_body(loop, 1), i), result = op_result(loop, i);
    changed |= is_used(argument) || is_used(result);
    mlirRewriterBaseReplaceAllUsesWith(b->rewriter, argument,
                                       block_argument(op_body(loop, 1), first));
    mlirRewriterBaseReplaceAllUsesWith(b->rewriter, result, op_result(loop, first));
  }
  return changed;
}

static Rewrite *const REWRITES[OP_KIND_COUNT] = {
    [OP_SCF_FOR] = count_wide_loop_from_zero,
    [OP_SCF_WHILE] = use_first_of_equal_arguments,
    [OP_TT_BROADCAST] = reshape_splat,
    [OP_TT_RESHAPE] = reshape_splat,
    [OP_TT_TRANS] = reshape_splat,
    [OP_TT_EXPAND_DIMS] = expand_dims,
    [OP_TT_SPLIT] = split_join,
    [OP_TT_LOAD] = load_with_constant_mask,
    [OP_TT_STORE] = store_with_constant_mask,
    [OP_TT_ASSERT] = assert_true,
    [OP_TTG_CONVERT_LAYOUT] = convert_layout,
    [OP_TTG_LOCAL_ALLOC] = store_unconverted,
    [OP_TTG_LOCAL_STORE] = store_unconverted,
};

bool canonicalize_op(MlirRewriterBase rewriter, Op op) {
  Rewrite *rewrite = REWRITES[op_kind(op)];
  if (!rewrite) return false;
  Arena arena = {0};
  Builder b = builder_before(&arena, op);
  b.rewriter = rewriter;
  bool changed = rewrite(&b, op);
  arena_free(&arena);
  return changed;
}
