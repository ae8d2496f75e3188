#include "analysis/memory_spaces.h"

#include "analysis/scratch.h"
#include "dialects/ops.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/tma_format.h"
#include "dialects/ttng/tensor_memory.h"
#include "ir/bridge/shortage.h"
#include "utils/bits.h"

// More than any GPU has, and small enough that sums cannot overflow.
#define HUGE_BYTES ((int64_t)1 << 40)

int64_t shared_bytes(Type type) {
  if (in_tensor_memory(type)) return 0;
  if (is_memdesc(type)) return MIN(buffer_total_bytes(type), HUGE_BYTES);
  Shape shape = shape_of(type);
  int64_t bytes = stored_bytes(type);
  for (int dim = 0; dim < shape.rank; dim++)
    if (__builtin_mul_overflow(bytes, shape.size[dim], &bytes) || bytes > HUGE_BYTES)
      return HUGE_BYTES;
  return bytes;
}

// wgmma and TMA take a swizzle's phase from the address, so its pattern must start with the buffer.
int64_t shared_alignment(Attr encoding) {
  Encoding fields = encoding_fields(encoding);
  if (fields.kind == ENCODING_SHARED_LINEAR) return MAX_SWIZZLE_PERIOD;
  return MAX(SHARED_ALIGNMENT, SWIZZLE_ROWS * fields.swizzle_bytes);
}

static Room shared_room(Op op) {
  if (op_kind(op) == OP_TTG_LOCAL_ALLOC) {
    Type buffer = result_type(op, 0);
    return (Room){shared_bytes(buffer), MAX(shared_alignment(memdesc_of(buffer).encoding),
                                            ttg_local_alloc_alignment(op))};
  }
  // Until --lower-tma gives it a buffer, an access through a tensor map holds the room as scratch.
  if (is_tma_access(op)) {
    Type block = tensordesc_block(operand_type(op, 0));
    return (Room){shared_bytes(block) + result_count(op) * SHARED_ALIGNMENT,
                  shared_alignment(encoding_of(block)), true};
  }
  int64_t bytes = scratch_bytes(op);
  return (Room){bytes, bytes ? 1 : 0, true};
}

static Room tensor_room(Op op) {
  if (op_kind(op) != OP_TTNG_TMEM_ALLOC) return (Room){0};
  return (Room){tmem_extent(result_type(op, 0)).columns, 1};
}

static Room global_scratch_room(Op op) {
  if (op_kind(op) != OP_TTG_GLOBAL_SCRATCH_ALLOC) return (Room){0};
  return (Room){ttg_global_scratch_alloc_nbytes(op), ttg_global_scratch_alloc_alignment(op)};
}

static int64_t shared_capacity(const Target *target) { return target->shared_bytes; }

static int64_t tensor_capacity(const Target *target) {
  (void)target;
  return TMEM_COLUMNS;
}

// Offsets are 32-bit attributes.
static int64_t global_scratch_capacity(const Target *target) {
  (void)target;
  return INT32_MAX;
}

const MemorySpace shared_space = {.name = "shared memory",
                                  .unit = "bytes",
                                  .resource = RESOURCE_SHARED_MEMORY,
                                  .capacity = shared_capacity,
                                  .granule = SHARED_ALIGNMENT,
                                  .ordering = ORDERED_BY_BLOCK_BARRIER,
                                  .room_of = shared_room,
                                  .offset_attribute = OFFSET_ATTRIBUTE,
                                  .bytes_attribute = SHARED_BYTES_ATTRIBUTE};

// A copy of scales writes 4 columns at a time.
const MemorySpace tensor_space = {.name = "tensor memory",
                                  .unit = "columns",
                                  .resource = RESOURCE_TENSOR_MEMORY,
                                  .capacity = tensor_capacity,
                                  .granule = 4,
                                  .ordering = ORDERED_BY_BLOCK_BARRIER,
                                  .room_of = tensor_room,
                                  .offset_attribute = COLUMN_OFFSET_ATTRIBUTE,
                                  .bytes_attribute = TENSOR_COLUMNS_ATTRIBUTE};

const MemorySpace peer_space = {.name = "another block's shared memory",
                                .capacity = shared_capacity,
                                .granule = SHARED_ALIGNMENT,
                                .ordering = ORDERED_BY_CLUSTER_BARRIER};

const MemorySpace global_scratch_space = {.name = "global scratch",
                                          .unit = "bytes",
                                          .capacity = global_scratch_capacity,
                                          .granule = 1,
                                          .ordering = ORDERED_BY_NOTHING,
                                          .room_of = global_scratch_room,
                                          .offset_attribute = GLOBAL_OFFSET_ATTRIBUTE,
                                          .bytes_attribute = GLOBAL_BYTES_ATTRIBUTE,
                                          .alignment_attribute = GLOBAL_ALIGNMENT_ATTRIBUTE};
