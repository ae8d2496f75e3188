// Making tensor maps on the device, and reading them.
#include "exec/sim/tensor_map.h"

#include <stddef.h>

// By MapElement. tf32 moves as f32 does.
static const char *const ELEMENT_TYPES[MAP_ELEMENT_COUNT] = {
    "u8", "u16", "u32", "s32", "u64", "s64", "f16", "f32", "f32", "f64", "bf16", "f32", "f32"};

const PtxType *tensor_map_type(const TensorMap *map) {
  return ptx_type(name_of(ELEMENT_TYPES[map->element]));
}

static const char *what_is_unsupported(const TensorMap *map, int rank) {
  if (map->interleave) return "an interleaved layout";
  for (int i = 0; i < rank; i++)
    if (map->element_strides[i] != 1) return "an element stride other than 1";
  uint32_t row_bytes = map->box[0] * (uint32_t)tensor_map_type(map)->bits / 8;
  return map->swizzle && row_bytes < tensor_map_span(map) ? "a box narrower than its swizzle"
                                                          : NULL;
}

static uint32_t widen_to_bytes(TensorMap *map) {
  uint32_t packed = map->element == MAP_B4X16_P64   ? 8
                    : map->element == MAP_B6X16_P32 ? 12
                                                    : CHUNK_BYTES;
  if (packed < CHUNK_BYTES) map->element = MAP_U8;
  return packed;
}

bool tensor_map_read(Step *step, unsigned lane, uint64_t address, int rank, TensorMap *map,
                     uint32_t *packed) {
  unsigned long long where = address;
  FOR_EACH (unacquired, step->program->unacquired_maps)
    if (*unacquired == address)
      return fault_set(
          fault_of(step), FAULT_ASYNC,
          "the tensor map at 0x%llx is used with no fence.proxy.tensormap since it was written",
          where);
  const Request request = {SPACE_GENERIC, USE_READ, TENSOR_MAP_BYTES, TENSOR_MAP_ALIGNMENT, NULL};
  const uint8_t *bytes = sim_reach(step, &request, lane, address);
  if (!bytes) return false;
  next_touch(step);
  memcpy(map, bytes, sizeof *map);
  *packed = widen_to_bytes(map);
  Error error;
  if (!tensor_map_check(map, &error))
    return fault_set(fault_of(step), FAULT_INVALID, "the tensor map at 0x%llx is invalid: %s",
                     where, error.message);
  if (!map->address) // Hopper faults even if the box lies wholly outside the tensor.
    return fault_set(fault_of(step), FAULT_INVALID, "the tensor map at 0x%llx has a null address",
                     where);
  if (map->rank != rank)
    return fault_set(fault_of(step), FAULT_INVALID, "the tensor map at 0x%llx has rank %d, not %d",
                     where, map->rank, rank);
  const char *flaw = what_is_unsupported(map, rank);
  return !flaw || fault_set(fault_of(step), FAULT_UNSUPPORTED,
                            "the simulator does not run a tensor map with %s", flaw);
}

// Sets a field of `size` bytes, or the element of it that a middle operand names.
static bool replace(Step *step, size_t offset, uint32_t size, uint32_t bias) {
  int sources = step->instruction->source_count;
  if (sources > 2) offset += step->in[1][0] * size;
  FOR_LANES (lane, step->lanes) {
    uint8_t value[sizeof(uint64_t)];
    store_bits(value, (int)size, step->last_in[lane] + bias);
    const Request request = {step->instruction->space, USE_WRITE, size, size, value};
    uint8_t *field = sim_reach(step, &request, lane, step->in[0][lane] + offset);
    if (!field) return false;
    memcpy(field, value, size);
  }
  return true;
}

#define REPLACER(field, Type, bias)                                                                \
  static bool replace_##field(Step *step) {                                                        \
    return replace(step, offsetof(TensorMap, field), sizeof(Type), bias);                          \
  }

REPLACER(address, uint64_t, 0)
REPLACER(strides, uint64_t, 0)
REPLACER(shape, uint32_t, 0)
REPLACER(box, uint16_t, 0)
REPLACER(element_strides, uint8_t, 0)
REPLACER(rank, uint8_t, 1) // the operand is one less
REPLACER(element, uint8_t, 0)
REPLACER(interleave, uint8_t, 0)
REPLACER(swizzle, uint8_t, 0)
REPLACER(fills_with_nan, uint8_t, 0)

static bool run_publish(Step *step) {
  const Request read = {SPACE_SHARED, USE_READ, TENSOR_MAP_BYTES, TENSOR_MAP_BYTES, NULL};
  const Request write = {SPACE_GLOBAL, USE_WRITE, TENSOR_MAP_BYTES, TENSOR_MAP_BYTES, NULL};
  unsigned lane = (unsigned)trailing_zeros(step->lanes);
  const uint8_t *from = sim_reach(step, &read, lane, step->in[1][lane]);
  uint8_t *to = from ? sim_reach(step, &write, lane, step->in[0][lane]) : NULL;
  if (!to) return false;
  TensorMap map;
  memcpy(map.bytes, from, sizeof map);
  tensor_map_expose(&map);
  memcpy(to, map.bytes, sizeof map);
  PUSH(step->program->arena, step->program->unacquired_maps, step->in[0][lane]);
  return true;
}

static bool run_acquire(Step *step) {
  Program *program = step->program;
  FOR_LANES (lane, step->lanes) {
    int kept = 0;
    FOR_EACH (address, program->unacquired_maps)
      if (*address != step->in[0][lane]) program->unacquired_maps.at[kept++] = *address;
    program->unacquired_maps.count = kept;
  }
  return true;
}

#define REPLACE(field, type, operands, run)                                                        \
  FORM("tensormap replace tile " field " global|shared::cta? b1024 " type, "m " operands, run,     \
       .since = {90, 83}, .traits = FORM_SPECIFIC)
#define DIMENSION "i=0,1,2,3,4 0"

const Form ptx_tensor_map_forms[] = {
    REPLACE("global_address", "b64", "0", replace_address),
    REPLACE("global_stride", "b64", "i=0,1,2,3 0", replace_strides),
    REPLACE("global_dim", "b32", DIMENSION, replace_shape),
    REPLACE("box_dim", "b32", DIMENSION, replace_box),
    REPLACE("element_stride", "b32", DIMENSION, replace_element_strides),
    REPLACE("rank", "b32", "0", replace_rank),
    REPLACE("elemtype", "b32", "i", replace_element),
    REPLACE("interleave_layout", "b32", "i", replace_interleave),
    REPLACE("swizzle_mode", "b32", "i", replace_swizzle),
    REPLACE("fill_mode", "b32", "i=0,1", replace_fills_with_nan),
    FORM("tensormap cp_fenceproxy global shared::cta tensormap::generic release " SCOPES
         " sync aligned",
         "g s i=128", run_publish, .since = {90, 83}, .traits = FORM_WHOLE_WARP | FORM_UNPROXIED),
    FORM("fence proxy tensormap::generic acquire " SCOPES, "m i=128", run_acquire,
         .since = {90, 83}),
    FORM("fence proxy tensormap::generic release " SCOPES, "", sim_do_nothing, .since = {90, 83}),
    FORM("prefetch const|param? tensormap", "m", sim_do_nothing, .since = {90, 80}),
    {0},
};
