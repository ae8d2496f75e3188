// The hardware's rules for a tensor map.
#include "exec/launch/tensor_map.h"

#include <inttypes.h>
#include <string.h>

enum { GRANULE = DESCRIPTOR_ALIGNMENT, LARGEST_BOX = 256, STRIDE_BITS = 40 };

DataType map_element_type(MapElement element) {
  static const DataType TYPES[MAP_ELEMENT_COUNT] = {
      DATA_I8,  DATA_I16, DATA_I32, DATA_I32,  DATA_I64, DATA_I64, DATA_F16,
      DATA_F32, DATA_F32, DATA_F64, DATA_BF16, DATA_F32, DATA_F32};
  return TYPES[element];
}

void tensor_map_expose(TensorMap *map) {
  enum { NAN_FILL_BIT = 15, HIGH_STRIDE_BITS = STRIDE_BITS - 36 };
  map->format = (uint32_t)(map->fills_with_nan != 0) << NAN_FILL_BIT;
  map->high_strides = 0;
  for (int d = 0; d < MAX_DESCRIPTOR_RANK; d++) map->last_indices[d] = map->shape[d] - 1;
  for (int d = 0; d < MAX_DESCRIPTOR_RANK - 1; d++) {
    uint64_t granules = map->strides[d] / GRANULE;
    map->low_strides[d] = (uint32_t)granules;
    map->high_strides |= (uint32_t)(granules >> 32) << HIGH_STRIDE_BITS * d;
  }
}

bool tensor_map_is_empty(const TensorMap *map) {
  for (int d = 0; d < map->rank; d++)
    if ((int32_t)map->shape[d] <= 0) return true;
  return false;
}

void tensor_map_stand_in(TensorMap *map, uint64_t address) {
  map->address = address;
  for (int d = 0; d < map->rank; d++) map->shape[d] = d == map->rank - 1 ? 1U << 31 : 1;
  memset(map->strides, 0, sizeof map->strides);
}

static bool check_dimension(const TensorMap *map, int d, Error *error) {
  int outward = map->rank - 1 - d; // as a descriptor numbers it
  if (map->shape[d] == 0) return fail(error, "dimension %d is empty", outward);
  if (map->box[d] < 1 || map->box[d] > LARGEST_BOX)
    return fail(error, "its block has %d elements in dimension %d, not 1 to %d", map->box[d],
                outward, LARGEST_BOX);
  uint64_t stride = d > 0 ? map->strides[d - 1] : 0;
  if (stride % GRANULE != 0 || stride >> STRIDE_BITS)
    return fail(error, "stride %d is %" PRIu64 " bytes, not a multiple of %d below 2^%d", outward,
                stride, GRANULE, STRIDE_BITS);
  return true;
}

bool tensor_map_check(const TensorMap *map, Error *error) {
  if (map->rank < 1 || map->rank > MAX_DESCRIPTOR_RANK)
    return fail(error, "its rank is %d, not 1 to %d", map->rank, MAX_DESCRIPTOR_RANK);
  if (map->element >= MAP_ELEMENT_COUNT || map->swizzle > MAP_SWIZZLE_128)
    return fail(error, "its element type or its swizzle is unknown");
  if (map->address % GRANULE != 0)
    return fail(error, "its address 0x%" PRIx64 " is not a multiple of %d", map->address, GRANULE);
  for (int d = 0; d < map->rank; d++)
    if (!check_dimension(map, d, error)) return false;
  DataType type = map_element_type(map->element);
  uint32_t row = map->box[0] * (uint32_t)data_bytes(type);
  if (row % GRANULE != 0 || (map->swizzle && row > (uint32_t)GRANULE << map->swizzle))
    return fail(error,
                "a row of its block has %" PRIu32 " bytes, which must be a multiple of %d and fit "
                "the swizzle",
                row, GRANULE);
  return !map->fills_with_nan || data_is_float(type) ||
         fail(error, "only floats of 16 bits or more can be padded with NaN");
}
