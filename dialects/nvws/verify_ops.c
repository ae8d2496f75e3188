// The rules of the nvws ops.
#include "dialects/nvws/arefs.h"
#include "dialects/verify.h"

static bool is_only_in_arefs(Value buffer) {
  FOR_USES (use, buffer) {
    OpKind user = op_kind(use_op(use));
    if (user != OP_NVWS_AREF_CREATE && user != OP_TTG_LOCAL_DEALLOC) return false;
  }
  return true;
}

static bool verify_create(Op op) {
  for (int i = 0; i < operand_count(op); i++) {
    if (!is_only_in_arefs(op_operand(op, i)))
      return op_error(op, "needs buffers that no other op uses");
    if (any_shape_of(operand_type(op, i)).size[0] != any_shape_of(operand_type(op, 0)).size[0])
      return op_error(op, "needs buffers with the same number of slots");
  }
  return true;
}

static bool is_slot_of(Type view, Type buffer) {
  if (!memdesc_storage(buffer).rank) return false;
  Shape shape = any_shape_of(view), slot = aref_slot_shape(buffer);
  return shape_equal(&shape, &slot) && same(any_element_of(view), any_element_of(buffer));
}

static bool verify_views(Op op, int count) {
  Type aref = operand_type(op, 0);
  if (count != aref_buffer_count(aref))
    return op_error(op, "must give a view of each of its aref's %d buffers",
                    aref_buffer_count(aref));
  for (int i = 0; i < count; i++)
    if (!is_slot_of(result_type(op, i), aref_buffer(aref, i)))
      return op_error(op, "must give views with the shape and element type of a slot");
  return true;
}

static bool check_views(Op op, int count) {
  if (!verify_views(op, count)) return false;
  for (int i = 0; i < count; i++)
    if (in_tensor_memory(result_type(op, i)) !=
        in_tensor_memory(aref_buffer(operand_type(op, 0), i)))
      return op_error(op, "must give views in the memory of their buffers");
  return true;
}

static bool verify_enter(Op op) {
  if (operand_count(op) == 2) return op_error(op, "needs both a stage and a phase, or neither");
  return verify_views(op, result_count(op) - 1);
}

static bool verify_warp_group(Op op) {
  if (attr_length(nvws_warp_group_num_warps(op)) != region_count(op))
    return op_error(op, "needs an entry of numWarps for each partition");
  for (int i = 0; i < region_count(op); i++)
    if (exists(op_body(op, i)) && !verify_region_arguments(op, i, (Types){0})) return false;
  return region_count(op) || !result_count(op) || op_error(op, "has results but no partition");
}

static bool verify_end(Op op) {
  Op group = op_parent(op);
  if (op_kind(group) != OP_NVWS_WARP_GROUP) return true; // TableGen's constraint reports it.
  int expected = 0;
  FOR_BLOCKS (block, op_region(group, 0))
    if (same(last_op(block), op)) expected = result_count(group);
  bool agree = operand_count(op) == expected;
  for (int i = 0; agree && i < expected; i++)
    agree = same(operand_type(op, i), result_type(group, i));
  return agree ||
         op_error(op, "must give the group's results in the first partition, and no others");
}

bool verify_nvws_op(Op op) {
  switch (op_kind(op)) {
  case OP_NVWS_AREF_CREATE: return verify_create(op);
  case OP_NVWS_AREF_PUT_ENTER:
  case OP_NVWS_AREF_GET_ENTER: return verify_enter(op);
  case OP_NVWS_WARP_GROUP: return verify_warp_group(op);
  case OP_NVWS_WARP_GROUP_YIELD:
  case OP_NVWS_WARP_GROUP_RETURN: return verify_end(op);
  default: return true;
  }
}

static bool check_outermost(Op op) {
  if (exists(enclosing_op(op, OP_NVWS_WARP_GROUP)) ||
      exists(enclosing_op(op, OP_TTG_WARP_SPECIALIZE)))
    return op_error(op, "cannot be inside a partition");
  return true;
}

bool check_nvws_support(Op op) {
  switch (op_kind(op)) {
  case OP_NVWS_AREF_CREATE: return operand_count(op) || op_error(op, "needs a buffer");
  case OP_NVWS_AREF_PUT_ENTER:
  case OP_NVWS_AREF_GET_ENTER: return check_views(op, result_count(op) - 1);
  case OP_NVWS_AREF_BUFFER: return check_views(op, result_count(op));
  case OP_NVWS_DESCRIPTOR_LOAD:
    return check_block_copy(op, operand_type(op, 0), nvws_descriptor_load_result(op), 2);
  case OP_NVWS_DESCRIPTOR_GATHER:
    return verify_row_access(op, type_of(nvws_descriptor_gather_result(op)));
  case OP_NVWS_WARP_GROUP:
  case OP_TTG_WARP_SPECIALIZE: return check_outermost(op);
  default: return true;
  }
}
