// The rules of the ttng ops.
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/tma_format.h"
#include "dialects/verify.h"

#include <mlir-c/BuiltinAttributes.h>

// The hardware's limits.
enum { MAX_BARRIER_COUNT = (1 << 20) - 1, MAX_TENSORMAP_RANK = 5, WGMMA_VERSION = 3 };

bool verify_barrier(Op op, Value barrier) {
  MemDesc buffer = memdesc_of(type_of(barrier));
  return (scalar_of(buffer.element) == SCALAR_I64 && buffer.shape.rank == 1) ||
         op_error(op, "needs a barrier that is a buffer of i64 in one dimension");
}

static bool verify_range(Op op, const char *name, int least, int most) {
  int64_t value = attr_int_or(op_attr(op, name), 0);
  return (value >= least && value <= most) ||
         op_error(op, "needs %s to be from %d to %d", name, least, most);
}

static bool verify_counted(Op op, const char *name, int least) {
  return verify_barrier(op, op_operand(op, 0)) && verify_range(op, name, least, MAX_BARRIER_COUNT);
}

static bool verify_warp_group_dot(Op op) {
  Encoding result = encoding_fields(encoding_of(result_type(op, 0)));
  if (result.kind != ENCODING_MMA || result.version != WGMMA_VERSION)
    return op_error(op, "needs a result in an nvidia_mma layout of version 3");
  return verify_product(op);
}

bool check_block_copy(Op op, Type descriptor, Value buffer, int others) {
  Type block = tensordesc_block(descriptor);
  if (operand_count(op) - others != rank_of(block))
    return op_error(op, "needs a coordinate for each of the descriptor's %d dimensions",
                    rank_of(block));
  Shape shape = any_shape_of(type_of(buffer));
  return (shape_elements(&shape) == element_count(block) &&
          element_bits(type_of(buffer)) == element_bits(block)) ||
         op_error(op,
                  "needs a buffer with as many elements as the descriptor's block, and as wide");
}

static bool verify_load_target(Op op, Value barrier, Value buffer) {
  return verify_barrier(op, barrier) && verify_mutable(op, type_of(buffer));
}

static bool verify_tma_load(Op op) {
  return verify_load_target(op, ttng_async_tma_copy_global_to_local_barrier(op),
                            ttng_async_tma_copy_global_to_local_result(op));
}

static bool verify_tma_gather(Op op) {
  return verify_load_target(op, ttng_async_tma_gather_barrier(op),
                            ttng_async_tma_gather_result(op));
}

static bool verify_tensormap_fields(Op op) {
  Type descriptor = operand_type(op, 0);
  bool agree = result_count(op) == tensor_map_field_count(descriptor);
  for (int i = 0; agree && i < result_count(op); i++)
    agree = same(result_type(op, i), tensor_map_field_type(descriptor, i));
  return agree || op_error(op, "must give a pointer to the block's elements, an i32 for each "
                               "extent, an i64 for each stride, and an i1");
}

static bool verify_tensormap_create(Op op) {
  enum { LAST_ELEMENT_TYPE = 15, LAST_INTERLEAVE = 2, LAST_SWIZZLE = 4, LAST_FILL = 1 };
  Arena arena = {0};
  int rank = ttng_tensormap_create_box_dim(&arena, op).count;
  bool agree = ttng_tensormap_create_global_dim(&arena, op).count == rank &&
               ttng_tensormap_create_element_stride(&arena, op).count == rank &&
               ttng_tensormap_create_global_stride(&arena, op).count == rank - 1;
  arena_free(&arena);
  if (!agree || rank > MAX_TENSORMAP_RANK)
    return op_error(op, "needs lists of one length from 1 to 5, but for one stride fewer");
  return verify_range(op, "elem_type", 0, LAST_ELEMENT_TYPE) &&
         verify_range(op, "interleave_layout", 0, LAST_INTERLEAVE) &&
         verify_range(op, "swizzle_mode", 0, LAST_SWIZZLE) &&
         verify_range(op, "fill_mode", 0, LAST_FILL);
}

static bool check_tile_map(Op op, Type descriptor) {
  if (!is_tensordesc(descriptor) || rank_of(tensordesc_block(descriptor)) != 2 ||
      !is_tensor_map(descriptor))
    return op_error(op, "needs a descriptor of two dimensions with a shared layout");
  const char *problem = tensor_map_problem(descriptor);
  return !problem || op_error(op, "has a descriptor that TMA cannot take: %s", problem);
}

bool verify_ttng_op(Op op) {
  switch (op_kind(op)) {
  case OP_TTNG_WARP_GROUP_DOT: return verify_warp_group_dot(op);
  case OP_TTNG_WARP_GROUP_DOT_WAIT:
  case OP_TTNG_ASYNC_TMA_STORE_WAIT: return verify_range(op, "pendings", 0, INT32_MAX);
  case OP_TTNG_INIT_BARRIER:
  case OP_TTNG_ARRIVE_BARRIER: return verify_counted(op, "count", 1);
  case OP_TTNG_BARRIER_EXPECT: return verify_counted(op, "size", 0);
  case OP_TTNG_INVAL_BARRIER:
  case OP_TTNG_WAIT_BARRIER: return verify_barrier(op, op_operand(op, 0));
  case OP_TTNG_ASYNC_TMA_COPY_GLOBAL_TO_LOCAL: return verify_tma_load(op);
  case OP_TTNG_ASYNC_TMA_GATHER: return verify_tma_gather(op);
  case OP_TTNG_TENSORMAP_CREATE: return verify_tensormap_create(op);
  case OP_TTNG_TENSORMAP_FIELDS: return verify_tensormap_fields(op);
  default: return true;
  }
}

bool check_ttng_support(Op op) {
  switch (op_kind(op)) {
  case OP_TTNG_WARP_GROUP_DOT: return check_product_elements(op);
  case OP_TTNG_ASYNC_TMA_COPY_GLOBAL_TO_LOCAL:
    return check_block_copy(op, copied_map(op), ttng_async_tma_copy_global_to_local_result(op), 4);
  case OP_TTNG_ASYNC_TMA_COPY_LOCAL_TO_GLOBAL:
  case OP_TTNG_ASYNC_TMA_REDUCE:
    return check_block_copy(op, copied_map(op), op_operand(op, operand_count(op) - 1), 2);
  case OP_TTNG_ASYNC_TMA_GATHER:
    return verify_row_access(op, type_of(ttng_async_tma_gather_result(op)));
  case OP_TTNG_ASYNC_TMA_SCATTER:
    return verify_row_access(op, type_of(ttng_async_tma_scatter_src(op)));
  case OP_TTNG_FIND_TILE_MAP:
    return check_tile_map(op, mlirTypeAttrGetValue(ttng_find_tile_map_descriptor(op)));
  case OP_TTNG_TILE_DESCRIPTOR: return check_tile_map(op, result_type(op, 0));
  case OP_TTNG_ASYNC_COPY_MBARRIER_ARRIVE: return verify_barrier(op, op_operand(op, 0));
  default: return true;
  }
}
