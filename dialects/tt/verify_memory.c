// The rules of loads, stores, atomics, block pointers and tensor descriptors.
#include "dialects/verify.h"

static bool check_padding(Op op, PaddingOption padding, Type block) {
  return padding != PADDING_OPTION_NAN || type_holds_floats(block) ||
         op_error(op, "can pad only floats with NaN");
}

static bool check_bounds(Op op, Value mask, Attr checked_dims) {
  Type block = pointer_pointee(operand_type(op, 0));
  if (!is_tensor(block))
    return !attr_length(checked_dims) || op_error(op, "has boundaryCheck without a block pointer");
  if (exists(mask)) return op_error(op, "takes no mask with a block pointer; use boundaryCheck");
  for (int i = 0; i < attr_length(checked_dims); i++) {
    int dim = (int)attr_int_item(checked_dims, i);
    if (dim < 0 || dim >= rank_of(block))
      return op_error(op, "checks the boundary of dimension %d, which the block lacks", dim);
  }
  return true;
}

static bool verify_load(Op op) {
  return !exists(tt_load_other(op)) || exists(tt_load_mask(op)) ||
         op_error(op, "has other but no mask");
}

static bool check_load(Op op) {
  return check_bounds(op, tt_load_mask(op), tt_load_boundary_check(op)) &&
         check_padding(op, tt_load_padding(op), result_type(op, 0));
}

static bool check_atomic_rmw(Op op) {
  Type value = result_type(op, 0);
  switch (tt_atomic_rmw_atomic_rmw_op(op)) {
  case ATOMIC_RMW_EXCH: return true;
  case ATOMIC_RMW_FADD: return type_holds_floats(value) || op_error(op, "needs floats for fadd");
  default: return type_holds_integers(value) || op_error(op, "needs integers for this operation");
  }
}

// After `fixed` other operands, the op has `lists` lists with an entry for each dimension.
static bool check_list_lengths(Op op, Type block, int fixed, int lists) {
  return operand_count(op) == fixed + lists * rank_of(block) ||
         op_error(op, "needs %d entries in each list, one for each dimension", rank_of(block));
}

static bool check_make_tensor_ptr(Op op) {
  Type block = pointer_pointee(result_type(op, 0));
  return check_list_lengths(op, block, 1, 3) &&
         verify_order(op, tt_make_tensor_ptr_order(op), rank_of(block));
}

static bool verify_descriptor_element(Op op, Type block, Type element) {
  return same(element_type(block), element) ||
         op_error(op, "needs the element type of its descriptor");
}

static bool check_make_descriptor(Op op) {
  Type block = tensordesc_signless_block(result_type(op, 0));
  return check_list_lengths(op, block, 1, 2) &&
         verify_descriptor_element(op, block, pointer_pointee(operand_type(op, 0))) &&
         check_padding(op, tt_make_tensor_descriptor_padding(op), block);
}

static Shape without_leading_ones(Shape shape) {
  while (shape.rank > 1 && shape.size[0] == 1) shape = shape_remove(shape, 0);
  return shape;
}

static bool verify_block(Op op, Type tensor) {
  Type block = tensordesc_signless_block(operand_type(op, 0));
  Shape expected = without_leading_ones(shape_of(block));
  Shape actual = without_leading_ones(shape_of(tensor));
  bool is_map = exists(encoding_of(tensordesc_block(operand_type(op, 0))));
  if (!(is_map ? shapes_have_same_rows(expected, actual) : shape_equal(&expected, &actual)))
    return op_error(op, "needs a tensor in the shape of its descriptor's block");
  return verify_descriptor_element(op, block, element_type(tensor));
}

static bool check_coordinates(Op op, int fixed_operands) {
  return check_list_lengths(op, tensordesc_block(operand_type(op, 0)), fixed_operands, 1);
}

static bool check_descriptor_reduce(Op op) {
  DescriptorReduce kind = tt_descriptor_reduce_kind(op);
  bool suits_floats = kind == DESCRIPTOR_REDUCE_ADD || kind == DESCRIPTOR_REDUCE_MIN ||
                      kind == DESCRIPTOR_REDUCE_MAX;
  Type tensor = type_of(tt_descriptor_reduce_src(op));
  if (!suits_floats && !type_holds_integers(tensor))
    return op_error(op, "needs integers for this reduction");
  return verify_block(op, tensor) && check_coordinates(op, 2);
}

bool verify_row_access(Op op, Type matrix) {
  Type block = tensordesc_signless_block(operand_type(op, 0)), rows = operand_type(op, 1);
  if (rank_of(block) != 2 || dim_size(block, 0) != 1)
    return op_error(op, "needs a descriptor whose block is one row");
  Shape expected = {2, {dim_size(rows, 0), dim_size(block, 1)}}, actual = any_shape_of(matrix);
  if (rank_of(rows) != 1 || !shape_equal(&expected, &actual))
    return op_error(op, "needs a list of row numbers, and a matrix with one block for each");
  return verify_descriptor_element(op, block, any_element_of(matrix));
}

bool verify_memory_op(Op op) {
  switch (op_kind(op)) {
  case OP_TT_LOAD: return verify_load(op);
  case OP_TT_DESCRIPTOR_LOAD: return verify_block(op, result_type(op, 0));
  case OP_TT_DESCRIPTOR_STORE: return verify_block(op, type_of(tt_descriptor_store_src(op)));
  case OP_TT_DESCRIPTOR_GATHER: return verify_row_access(op, result_type(op, 0));
  case OP_TT_DESCRIPTOR_SCATTER:
    return verify_row_access(op, type_of(tt_descriptor_scatter_src(op)));
  default: return true;
  }
}

bool check_memory_support(Op op) {
  switch (op_kind(op)) {
  case OP_TT_LOAD: return check_load(op);
  case OP_TT_STORE: return check_bounds(op, tt_store_mask(op), tt_store_boundary_check(op));
  case OP_TT_ATOMIC_RMW: return check_atomic_rmw(op);
  case OP_TT_MAKE_TENSOR_PTR: return check_make_tensor_ptr(op);
  case OP_TT_ADVANCE: return check_list_lengths(op, pointer_pointee(result_type(op, 0)), 1, 1);
  case OP_TT_MAKE_TENSOR_DESCRIPTOR: return check_make_descriptor(op);
  case OP_TT_DESCRIPTOR_LOAD: return check_coordinates(op, 1);
  case OP_TT_DESCRIPTOR_STORE: return check_coordinates(op, 2);
  case OP_TT_DESCRIPTOR_REDUCE: return check_descriptor_reduce(op);
  default: return true;
  }
}
