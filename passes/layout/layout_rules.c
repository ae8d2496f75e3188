// Blocked and slice encodings are kept in those spellings where a rule allows, since they also say
// how a broadcast is spread. Everything else goes through the layout algebra.
#include "passes/layout/layout_rules.h"

#include "ir/rewrite.h"
#include "utils/bits.h"

#include <mlir-c/BuiltinAttributes.h>

LayoutRule layout_rule(Op op) {
  switch (op_kind(op)) {
  case OP_ARITH_CONSTANT:
  case OP_UB_POISON:
  case OP_TT_MAKE_RANGE:
  case OP_TT_SPLAT:
  case OP_TT_UNSPLAT:
  case OP_TT_BROADCAST:
  case OP_TT_MAP_ELEMENTWISE:
  case OP_TT_SCAN:
  case OP_TT_GATHER:
  case OP_TT_LOAD:
  case OP_TT_STORE:
  case OP_TT_DESCRIPTOR_LOAD:
  case OP_TT_DESCRIPTOR_STORE:
  case OP_TT_DESCRIPTOR_REDUCE:
  case OP_TT_ATOMIC_RMW:
  case OP_TT_ATOMIC_CAS:
  case OP_TT_ASSERT:
  case OP_TTG_LOCAL_ALLOC:
  case OP_TTG_LOCAL_LOAD:
  case OP_TTG_LOCAL_STORE:
  case OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL: return RULE_SAME;
  case OP_TT_HISTOGRAM: return RULE_UNRELATED;
  case OP_TT_REDUCE: return is_tensor(result_type(op, 0)) ? RULE_REDUCE : RULE_SAME;
  case OP_TT_EXPAND_DIMS: return RULE_EXPAND;
  case OP_TT_TRANS: return RULE_TRANSPOSE;
  case OP_TT_RESHAPE: return RULE_RESHAPE;
  case OP_TT_JOIN:
  case OP_TT_CAT: return is_tensor(operand_type(op, 0)) ? RULE_JOIN : RULE_SAME;
  case OP_TT_SPLIT: return is_tensor(result_type(op, 0)) ? RULE_SPLIT : RULE_SAME;
  case OP_TTG_FP4_TO_FP: return RULE_UNPACK;
  default: return op_is_elementwise(op) ? RULE_SAME : RULE_NONE;
  }
}

bool operand_follows_rule(Op op, int index) {
  return is_tensor(operand_type(op, index)) && (index > 0 || op_kind(op) != OP_TT_GATHER);
}

static Layout layout_at(Attr encoding, Type type) {
  Shape shape = shape_of(type);
  return encoding_layout(encoding, &shape);
}

static Attr encode_as(Type type, Layout layout) {
  Shape shape = shape_of(type);
  layout = layout_reshape(layout, &shape);
  return encoding_from_layout(type_context(type), &layout);
}

static Attr reshaped(Attr encoding, Type from, Type to) {
  return encode_as(to, layout_at(encoding, from));
}

// The encoding of which `encoding`, on the type `sliced`, is the slice along `dim`.
static Attr unsliced(Attr encoding, Type sliced, int dim) {
  Encoding fields = encoding_fields(encoding);
  if (fields.kind == ENCODING_SLICE && fields.dim == dim) return fields.parent;
  Shape expanded = shape_insert(shape_of(sliced), dim, 1);
  Layout layout = layout_reshape(layout_at(encoding, sliced), &expanded);
  return encoding_from_layout(type_context(sliced), &layout);
}

static Attr transposed(Attr encoding, Type from, const int *order) {
  if (encoding_kind(encoding) != ENCODING_BLOCKED) {
    Layout source = layout_at(encoding, from), layout = layout_transpose(&source, order);
    return encoding_from_layout(type_context(from), &layout);
  }
  Blocking source = blocking_of(encoding), blocking = source;
  int destination[MAX_RANK] = {0};
  for (int dim = 0; dim < source.rank; dim++) {
    blocking.size_per_thread[dim] = source.size_per_thread[order[dim]];
    blocking.threads_per_warp[dim] = source.threads_per_warp[order[dim]];
    blocking.warps_per_cta[dim] = source.warps_per_cta[order[dim]];
    destination[order[dim]] = dim;
  }
  for (int i = 0; i < source.rank; i++) blocking.order[i] = destination[source.order[i]];
  FOR_EACH (cut, blocking.cuts)
    if (cut->dim != NO_DIM) cut->dim = destination[cut->dim];
  return blocked_encoding(type_context(from), &blocking);
}

static Attr through_transpose(Op op, Attr encoding, bool forward) {
  int order[MAX_RANK] = {0};
  for (int dim = 0; dim < rank_of(result_type(op, 0)); dim++) {
    int source = (int)attr_int_item(tt_trans_order(op), dim);
    order[forward ? dim : source] = forward ? source : dim;
  }
  return transposed(encoding, forward ? operand_type(op, 0) : result_type(op, 0), order);
}

// One of the two halves of `whole`, as a matrix whose rows the op lays before the other half's.
static Shape half_as_rows(Op op, Type whole) {
  int64_t elements = element_count(whole) / 2, length = op_kind(op) == OP_TT_CAT ? elements : 1;
  if (op_kind(op) == OP_TTG_FP4_TO_FP)
    for (int dim = ttg_fp4_to_fp_axis(op) + 1; dim < rank_of(whole); dim++)
      length *= dim_size(whole, dim);
  return (Shape){2, {elements / length, length}};
}

static Attr doubled(Op op, Attr encoding, Type half, Type whole) {
  Shape rows = half_as_rows(op, whole);
  Layout layout = layout_reshape(layout_at(encoding, half), &rows);
  return encode_as(whole, layout_resize(&layout, 1, 2 * rows.size[1]));
}

// Null unless each thread holds both halves.
static Attr halved(Op op, Attr encoding, Type whole, Type half) {
  Shape rows = half_as_rows(op, whole), both = {2, {rows.size[0], 2 * rows.size[1]}};
  Layout layout = layout_reshape(layout_at(encoding, whole), &both);
  Layout smaller = layout_resize(&layout, 1, rows.size[1]);
  return smaller.registers.count < layout.registers.count ? encode_as(half, smaller) : NO_ATTR;
}

bool infer_results(Op op, Sides *sides) {
  Attr given = sides->operands, *inferred = &sides->results;
  Type from = operand_type(op, 0), to = result_type(op, 0);
  switch (layout_rule(op)) {
  case RULE_NONE: return false;
  case RULE_UNRELATED: break;
  case RULE_SAME: *inferred = given; break;
  case RULE_REDUCE: *inferred = slice_encoding(given, tt_reduce_axis(op)); break;
  case RULE_EXPAND:
    *inferred = unsliced(given, from, tt_expand_dims_axis(op));
    sides->operands = slice_encoding(*inferred, tt_expand_dims_axis(op));
    break;
  case RULE_TRANSPOSE: *inferred = through_transpose(op, given, true); break;
  case RULE_RESHAPE: *inferred = reshaped(given, from, to); break;
  case RULE_UNPACK:
  case RULE_JOIN: *inferred = doubled(op, given, from, to); break;
  case RULE_SPLIT: *inferred = halved(op, given, from, to); break;
  }
  return exists(*inferred);
}

bool infer_operands(Op op, Sides *sides) {
  Attr given = sides->results, *inferred = &sides->operands;
  Type from = result_type(op, 0), to = operand_type(op, 0);
  switch (layout_rule(op)) {
  case RULE_NONE: return false;
  case RULE_UNRELATED: break;
  case RULE_SAME: *inferred = given; break;
  case RULE_REDUCE:
    *inferred = unsliced(given, from, tt_reduce_axis(op));
    sides->results = slice_encoding(*inferred, tt_reduce_axis(op));
    break;
  case RULE_EXPAND: *inferred = slice_encoding(given, tt_expand_dims_axis(op)); break;
  case RULE_TRANSPOSE: *inferred = through_transpose(op, given, false); break;
  case RULE_RESHAPE: *inferred = reshaped(given, from, to); break;
  case RULE_UNPACK:
  case RULE_JOIN: *inferred = halved(op, given, from, to); break;
  case RULE_SPLIT: *inferred = doubled(op, given, from, to); break;
  }
  return exists(*inferred);
}

static bool are_equivalent(Attr a, Attr b, Type type) {
  if (same(a, b)) return true;
  Layout first = layout_at(a, type), second = layout_at(b, type);
  return layout_same_threads(&first, &second);
}

Sides settled_sides(Op op) {
  Sides present = {.results = encoding_of(result_type(op, 0))};
  for (int i = operand_count(op) - 1; i >= 0; i--)
    if (operand_follows_rule(op, i)) present.operands = encoding_of(operand_type(op, i));
  Sides settled = present;
  switch (layout_rule(op)) {
  case RULE_SAME:
    if (exists(present.results)) settled.operands = present.results;
    else settled.results = present.operands;
    return settled;
  case RULE_EXPAND: infer_operands(op, &settled); return settled;
  case RULE_REDUCE: infer_results(op, &settled); return settled;
  case RULE_SPLIT:
    infer_operands(op, &settled);
    return are_equivalent(settled.operands, present.operands, operand_type(op, 0)) ? present
                                                                                   : settled;
  default:
    infer_results(op, &settled);
    return are_equivalent(settled.results, present.results, result_type(op, 0)) ? present : settled;
  }
}

void set_encoding(Value value, Attr encoding) {
  if (same(encoding_of(type_of(value)), encoding)) return;
  Type type = with_encoding(type_of(value), encoding);
  set_type(value, type);
  Op constant = defined_by(value, OP_ARITH_CONSTANT);
  if (exists(constant) && mlirAttributeIsADenseElements(arith_constant_value(constant)))
    arith_constant_set_value(constant,
                             mlirDenseElementsAttrReshapeGet(arith_constant_value(constant), type));
}

Value build_in_encoding(Builder *b, Value value, Attr encoding) {
  if (same(encoding_of(type_of(value)), encoding)) return value;
  return build_ttg_convert_layout(b, with_encoding(type_of(value), encoding), value);
}

void convert_operand(Arena *arena, Op op, int index, Attr encoding) {
  Builder b = builder_before(arena, op);
  set_operand(op, index, build_in_encoding(&b, op_operand(op, index), encoding));
}

void convert_result(Arena *arena, Value result, Attr encoding) {
  Attr before = encoding_of(type_of(result));
  set_encoding(result, encoding);
  if (same(before, encoding) || !is_used(result)) return;
  Builder b = builder_after_value(arena, result);
  Value restored = build_in_encoding(&b, result, before);
  replace_uses(result, restored);
  set_operand(defining_op(restored), 0, result);
}

void relayout_op(Arena *arena, Op op, Sides sides) {
  for (int i = 0; i < operand_count(op); i++)
    if (operand_follows_rule(op, i)) convert_operand(arena, op, i, sides.operands);
  for (int i = 0; i < result_count(op); i++)
    if (is_tensor(result_type(op, i))) convert_result(arena, op_result(op, i), sides.results);
}
