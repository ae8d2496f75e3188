// The rules of the ops that make tensors, change their shape, or combine their elements. Layouts
// are tied only where an op moves no data by definition; lowering converts inside the other ops.
#include "dialects/ttg/encoding.h"
#include "dialects/verify.h"

static Type source_type(Op op) { return operand_type(op, 0); }

static bool verify_same_element(Op op) {
  return same(element_type(source_type(op)), element_type(result_type(op, 0))) ||
         op_error(op, "must keep the element type");
}

static bool verify_axis(Op op, int axis, int rank) {
  return (axis >= 0 && axis < rank) ||
         op_error(op, "has axis %d, which is not from 0 to %d", axis, rank - 1);
}

static bool verify_slice(Op op, Type whole, int axis, Type slice) {
  if (!is_tensor(slice) || !exists(encoding_of(whole))) return true;
  return same(encoding_of(slice), slice_encoding(encoding_of(whole), axis)) ||
         op_error(op, "needs the layout of lower rank to be the other's #ttg.slice at dim = %d",
                  axis);
}

static bool verify_make_range(Op op) {
  int64_t length = (int64_t)tt_make_range_end(op) - tt_make_range_start(op);
  if (scalar_of(result_type(op, 0)) != SCALAR_I32) return op_error(op, "must count in i32");
  if (length < 1) return op_error(op, "must start before its end");
  return verify_result_shape(op, (Shape){1, {length}});
}

static bool verify_expand_dims(Op op) {
  int axis = tt_expand_dims_axis(op);
  Type from = source_type(op), to = result_type(op, 0);
  if (rank_of(to) != rank_of(from) + 1) return op_error(op, "must add one dimension");
  return verify_axis(op, axis, rank_of(to)) &&
         verify_result_shape(op, shape_insert(shape_of(from), axis, 1)) &&
         verify_slice(op, to, axis, from);
}

static bool verify_broadcast(Op op) {
  Type from = source_type(op), to = result_type(op, 0);
  if (rank_of(from) != rank_of(to) || !layouts_agree(from, to))
    return op_error(op, "must keep the rank and the layout");
  for (int dim = 0; dim < rank_of(from); dim++)
    if (dim_size(from, dim) != 1 && dim_size(from, dim) != dim_size(to, dim))
      return op_error(op, "cannot stretch dimension %d, whose extent is not 1", dim);
  return true;
}

static bool verify_reshape(Op op) {
  return element_count(source_type(op)) == element_count(result_type(op, 0)) ||
         op_error(op, "must keep the number of elements");
}

static bool verify_trans(Op op) {
  Shape shape = shape_of(source_type(op));
  return verify_order(op, tt_trans_order(op), shape.rank) &&
         verify_result_shape(op, permuted_shape(&shape, tt_trans_order(op)));
}

static bool check_cat(Op op) {
  if (rank_of(source_type(op)) != 1) return op_error(op, "needs tensors of one dimension");
  return verify_result_shape(op, (Shape){1, {2 * element_count(source_type(op))}});
}

static bool verify_pairs(Op op, Type pairs, Type halves) {
  Shape whole = shape_of(pairs), half = shape_of(halves);
  Shape expected = shape_remove(whole, whole.rank - 1);
  if (half.rank && exists(encoding_of(pairs)) != exists(encoding_of(halves)))
    return op_error(op, "needs a layout on both the pairs and the halves, or on neither");
  return (whole.size[whole.rank - 1] == 2 && shape_equal(&half, &expected)) ||
         op_error(op, "needs the pairs to have the shape of each half and a last extent of 2");
}

static bool verify_gather(Op op) {
  Type source = source_type(op), indices = type_of(tt_gather_indices(op));
  int axis = tt_gather_axis(op);
  if (!verify_axis(op, axis, rank_of(source))) return false;
  Shape expected = shape_of(source), actual = shape_of(indices);
  expected.size[axis] = dim_size(indices, axis);
  if (!shape_equal(&expected, &actual))
    return op_error(op, "needs indices in the shape of its source, but for the axis");
  return verify_result_shape(op, actual);
}

static bool check_histogram(Op op) {
  Type counts = result_type(op, 0);
  return (rank_of(source_type(op)) == 1 && rank_of(counts) == 1 && element_bits(counts) > 1) ||
         op_error(op, "must turn a list of integers into a list of counts");
}

static bool verify_combiner(Op op, OpKind terminator) {
  Arena arena = {0};
  Types elements = {0};
  int count = operand_count(op);
  for (int i = 0; i < 2 * count; i++)
    PUSH(&arena, elements, element_type(operand_type(op, i % count)));
  bool ok = verify_region_arguments(op, 0, elements) &&
            verify_yields(op, terminator, (Types){elements.at, count});
  arena_free(&arena);
  return ok;
}

// The operands share a shape and a layout, and so do the results, each with its operand's elements.
static bool verify_combined_values(Op op) {
  if (!operand_count(op) || result_count(op) != operand_count(op))
    return op_error(op, "needs operands, and a result for each");
  for (int i = 0; i < operand_count(op); i++) {
    Type element = element_type(operand_type(op, i));
    if (!same(operand_type(op, i), with_element(source_type(op), element)))
      return op_error(op, "needs one shape and layout for its operands");
    if (!same(result_type(op, i), with_element(result_type(op, 0), element)))
      return op_error(op, "needs result %d to have its operand's elements and the first's shape",
                      i);
  }
  return true;
}

static bool verify_reduce(Op op) {
  int axis = tt_reduce_axis(op);
  return verify_combined_values(op) && verify_axis(op, axis, rank_of(source_type(op))) &&
         verify_result_shape(op, shape_remove(shape_of(source_type(op)), axis)) &&
         verify_slice(op, source_type(op), axis, result_type(op, 0)) &&
         verify_combiner(op, OP_TT_REDUCE_RETURN);
}

static bool verify_scan(Op op) {
  return verify_combined_values(op) && verify_one_shape(op) &&
         verify_combiner(op, OP_TT_SCAN_RETURN);
}

bool verify_tensor_op(Op op) {
  switch (op_kind(op)) {
  case OP_TT_MAKE_RANGE: return verify_make_range(op);
  case OP_TT_SPLAT: return verify_same_element(op);
  case OP_TT_UNSPLAT:
    return element_count(source_type(op)) == 1 || op_error(op, "needs a tensor of one element");
  case OP_TT_EXPAND_DIMS: return verify_same_element(op) && verify_expand_dims(op);
  case OP_TT_BROADCAST: return verify_same_element(op) && verify_broadcast(op);
  case OP_TT_RESHAPE: return verify_same_element(op) && verify_reshape(op);
  case OP_TT_TRANS: return verify_same_element(op) && verify_trans(op);
  case OP_TT_CAT: return verify_same_element(op);
  case OP_TT_JOIN:
    return verify_same_element(op) && verify_pairs(op, result_type(op, 0), source_type(op));
  case OP_TT_SPLIT:
    return verify_same_element(op) && verify_pairs(op, source_type(op), result_type(op, 0));
  case OP_TT_GATHER: return verify_same_element(op) && verify_gather(op);
  case OP_TT_REDUCE: return verify_reduce(op);
  case OP_TT_SCAN: return verify_scan(op);
  default: return true;
  }
}

bool check_tensor_support(Op op) {
  switch (op_kind(op)) {
  case OP_TT_CAT: return check_cat(op);
  case OP_TT_SCAN: return verify_axis(op, tt_scan_axis(op), rank_of(source_type(op)));
  case OP_TT_HISTOGRAM: return check_histogram(op);
  default: return true;
  }
}
