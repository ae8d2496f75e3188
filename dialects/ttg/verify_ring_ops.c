// The types of the ring ops. Their order is for `ref` and --expand-schedule to check.
#include "dialects/ttg/encoding.h"
#include "dialects/verify.h"

static bool verify_ring_buffer(Op op, int index) {
  MemDesc buffer = memdesc_of(operand_type(op, index));
  if (!verify_mutable(op, operand_type(op, index))) return false;
  if (buffer.shape.rank != encoding_rank(buffer.encoding) + 1 ||
      buffer.shape.size[0] != memdesc_of(operand_type(op, 0)).shape.size[0])
    return op_error(op, "needs buffers whose first dimension counts the same number of slots");
  buffer.alloc_shape = buffer.shape = shape_remove(buffer.shape, 0);
  return !result_count(op) || same(result_type(op, index), memdesc_type(&buffer)) ||
         op_error(op, "needs result %d to have the type of one slot of its buffer", index);
}

bool verify_ring_op(Op op) {
  bool gives_slots = op_kind(op) == OP_TTG_RING_ACQUIRE || op_kind(op) == OP_TTG_RING_WAIT;
  if (!gives_slots && op_kind(op) != OP_TTG_RING_COMMIT && op_kind(op) != OP_TTG_RING_RELEASE)
    return true;
  if (!operand_count(op)) return op_error(op, "needs a buffer");
  if (gives_slots && result_count(op) != operand_count(op))
    return op_error(op, "needs one result for each buffer");
  for (int i = 0; i < operand_count(op); i++)
    if (!verify_ring_buffer(op, i)) return false;
  return true;
}
