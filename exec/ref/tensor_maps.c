// Tensor maps that a kernel makes in global memory, and the scratch memory that holds them.
//
// A descriptor made from one holds only the map's address, and the map is read at each access, as
// on the GPU: a loop may make the descriptor once and the map many times.
#include "dialects/ttg/tma_format.h"
#include "exec/ref/memory.h"

#include <mlir-c/BuiltinAttributes.h>

// A byte that a TensorMap leaves free. It is set from when a map is made until its fence.
enum { UNFENCED_BYTE = TENSOR_MAP_BYTES - 1 };

static bool run_scratch_alloc(Interpreter *in, const Step *step) {
  const uint32_t *id = in->worker->program;
  const uint32_t *grid = in->launch->grid;
  uint64_t program = id[0] + grid[0] * (id[1] + (uint64_t)grid[1] * id[2]);
  uint64_t address = in->scratch + program * in->launch->metadata.global_scratch_size;
  return give(in, step, 0, filled_tensor(in, 1, address + (uint64_t)step->immediate));
}

// NULL after a fault.
static uint8_t *reach_map(Interpreter *in, uint64_t address, Access access) {
  Worker *worker = in->worker;
  const Memory *memory = worker->memory.memory;
  if (address % TENSOR_MAP_ALIGNMENT != 0) {
    fault_misaligned(&worker->fault, memory, "tensor map", address, TENSOR_MAP_ALIGNMENT);
    return NULL;
  }
  uint8_t *bytes = memory_access(&worker->memory, address, TENSOR_MAP_BYTES, access);
  if (!bytes) fault_out_of_bounds(&worker->fault, memory, "tensor map", address, TENSOR_MAP_BYTES);
  return bytes;
}

// The operands are the map's place, the array's, and the box, shape, strides and element strides.
static bool run_create(Interpreter *in, const Step *step) {
  TensorMap map = *(const TensorMap *)step->plan;
  int next = 1;
  map.address = scalar_operand(in, step, next++);
  for (int d = 0; d < map.rank; d++) map.box[d] = scalar_operand(in, step, next++);
  for (int d = 0; d < map.rank; d++) map.shape[d] = scalar_operand(in, step, next++);
  for (int d = 1; d < map.rank; d++) map.strides[d - 1] = scalar_operand(in, step, next++);
  for (int d = 0; d < map.rank; d++) map.element_strides[d] = scalar_operand(in, step, next++);
  if (tensor_map_is_empty(&map)) tensor_map_stand_in(&map, scalar_operand(in, step, 0));
  map.bytes[UNFENCED_BYTE] = true;
  uint8_t *bytes = reach_map(in, scalar_operand(in, step, 0), ACCESS_WRITE);
  if (bytes) memcpy(bytes, map.bytes, sizeof map);
  return bytes != NULL;
}

static bool run_acquire(Interpreter *in, const Step *step) {
  uint8_t *bytes = reach_map(in, scalar_operand(in, step, 0), ACCESS_WRITE);
  if (bytes) bytes[UNFENCED_BYTE] = false;
  return bytes != NULL;
}

static bool run_reinterpret(Interpreter *in, const Step *step) {
  int rank = (int)step->immediate;
  Tensor *window = filled_tensor(in, window_words(rank), 0);
  window->at[WINDOW_BASE] = scalar_operand(in, step, 0);
  window->at[window_padding_at(rank)] = WINDOW_IN_MAP;
  return give(in, step, 0, window);
}

static bool check_map(Interpreter *in, const TensorMap *map, int rank, DataType type) {
  Fault *fault = &in->worker->fault;
  Error error;
  if (map->bytes[UNFENCED_BYTE])
    return fault_set(fault, FAULT_ASYNC,
                     "the tensor map was made with no ttng.tensormap_fenceproxy_acquire since (a "
                     "missing fence)");
  if (!tensor_map_check(map, &error))
    return fault_set(fault, FAULT_INVALID, "the tensor map is not valid: %s", error.message);
  if (map->rank != rank || data_bytes(map_element_type(map->element)) != data_bytes(type))
    return fault_set(fault, FAULT_INVALID,
                     "the tensor map has another rank or element size than the descriptor");
  bool is_plain = !map->interleave;
  for (int d = 0; d < rank; d++) is_plain &= map->element_strides[d] == 1;
  return is_plain || fault_set(fault, FAULT_UNSUPPORTED,
                               "the interpreter has no interleaved or element-strided tensor maps");
}

bool ref_read_tensor_map(Interpreter *in, int rank, DataType type, uint64_t *window) {
  const uint8_t *bytes = reach_map(in, window[WINDOW_BASE], ACCESS_READ);
  if (!bytes) return false;
  TensorMap map;
  memcpy(map.bytes, bytes, sizeof map);
  bool is_empty = tensor_map_is_empty(&map);
  if (map.element == MAP_B4X16_P64) {
    map.element = MAP_U8;
    map.shape[0] /= 2;
  }
  if (!check_map(in, &map, rank, type)) return false;
  window[WINDOW_BASE] = map.address;
  window[window_padding_at(rank)] = map.fills_with_nan != 0;
  for (int d = 0; d < rank; d++) {
    int inward = rank - 1 - d;
    window[WINDOW_SHAPE + d] = is_empty ? 0 : map.shape[inward];
    window[window_strides_at(rank) + d] = inward ? map.strides[inward - 1] / data_bytes(type) : 1;
  }
  return true;
}

// A window starts with the same fields, in the same order.
static bool run_fields(Interpreter *in, const Step *step) {
  Type block = tensordesc_block(operand_type(step->op, 0));
  int rank = rank_of(block);
  uint64_t window[window_words(rank)];
  memcpy(window, operand(in, step, 0)->at, sizeof window);
  if (window[window_padding_at(rank)] == WINDOW_IN_MAP &&
      !ref_read_tensor_map(in, rank, data_type_of(block), window))
    return false;
  for (int i = 0; i < step->results.count; i++) give(in, step, i, filled_tensor(in, 1, window[i]));
  return true;
}

// The immediate has the bits that a pitch may have.
static bool run_find(Interpreter *in, const Step *step) {
  uint64_t pitch = scalar_operand(in, step, 0);
  return give(in, step, 0, filled_tensor(in, 1, pitch & ~(uint64_t)step->immediate ? 0 : pitch));
}

// The map that was found stands for its pitch.
static bool run_tile_descriptor(Interpreter *in, const Step *step) {
  enum { MAP, CORNER, PITCH, RANK = 2 };
  uint64_t pitch = scalar_operand(in, step, PITCH);
  if (!pitch || scalar_operand(in, step, MAP) != pitch)
    return fault_set(&in->worker->fault, FAULT_INVALID, "the map was not found for this pitch");
  Tensor *window = filled_tensor(in, window_words(RANK), 0);
  window->at[WINDOW_BASE] = scalar_operand(in, step, CORNER);
  for (int d = 0; d < RANK; d++) {
    window->at[WINDOW_SHAPE + d] = dim_size(tensordesc_block(result_type(step->op, 0)), d);
    window->at[window_strides_at(RANK) + d] = d ? 1 : pitch;
  }
  return give(in, step, 0, window);
}

static void decode_create(Decoder *decoder, Step *step) {
  Op op = step->op;
  TensorMap map = {.rank = ttng_tensormap_create_box_dim(decoder->arena, op).count,
                   .element = ttng_tensormap_create_elem_type(op),
                   .interleave = ttng_tensormap_create_interleave_layout(op),
                   .swizzle = ttng_tensormap_create_swizzle_mode(op),
                   .fills_with_nan = ttng_tensormap_create_fill_mode(op)};
  if (map.rank > MAX_DESCRIPTOR_RANK || step->operands.count != 4 * map.rank + 1) return;
  step->plan = arena_copy(decoder->arena, &map, 1, sizeof map);
  step->run = run_create;
}

void ref_decode_tensor_map(Decoder *decoder, Step *step) {
  Op op = step->op;
  switch (step->kind) {
  case OP_TTG_GLOBAL_SCRATCH_ALLOC:
    step->immediate = decoder->scratch_bytes;
    decoder->scratch_bytes +=
        round_up(MAX(ttg_global_scratch_alloc_nbytes(op), 1), BUFFER_ALIGNMENT);
    step->run = run_scratch_alloc;
    break;
  case OP_TTNG_TENSORMAP_CREATE: decode_create(decoder, step); break;
  case OP_TTNG_TENSORMAP_FENCEPROXY_ACQUIRE: step->run = run_acquire; break;
  case OP_TTNG_FIND_TILE_MAP:
    step->immediate = tma_stride_bits(mlirTypeAttrGetValue(ttng_find_tile_map_descriptor(op)));
    step->run = run_find;
    break;
  case OP_TTNG_TILE_DESCRIPTOR: step->run = run_tile_descriptor; break;
  case OP_TTNG_TENSORMAP_FIELDS: step->run = run_fields; break;
  case OP_TTNG_REINTERPRET_TENSOR_DESCRIPTOR:
    step->immediate = rank_of(tensordesc_block(result_type(op, 0)));
    step->run = run_reinterpret;
    break;
  default: break;
  }
}
