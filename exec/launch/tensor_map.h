// A tensor map: the 128 bytes that tell Hopper's bulk copies about a strided array and its blocks.
// The interpreter and the simulator keep an encoding of their own in those bytes, and the GPU
// launcher has the driver translate it. Only the part that compiled code reads is as on the GPU.
#pragma once

#include "exec/launch/data_type.h"

enum { MAX_DESCRIPTOR_RANK = 5, TENSOR_MAP_BYTES = 128, TENSOR_MAP_ALIGNMENT = 64 };
// In bytes, of a descriptor's base and of each stride but the last.
enum { DESCRIPTOR_ALIGNMENT = 16 };

// Numbered as in PTX's tensormap.replace, which differs from the driver.
typedef enum {
  MAP_U8,
  MAP_U16,
  MAP_U32,
  MAP_S32,
  MAP_U64,
  MAP_S64,
  MAP_F16,
  MAP_F32,
  MAP_F32_FTZ,
  MAP_F64,
  MAP_BF16,
  MAP_TF32,
  MAP_TF32_FTZ,
  MAP_ELEMENT_COUNT,
} MapElement;

// Numbers of 4 and 6 bits, 16 of which fill 16 bytes of shared memory. An executor turns such a map
// into one of bytes before it checks it.
enum { MAP_B4X16_P64 = 14, MAP_B6X16_P32 = 15 };

enum { MAP_SWIZZLE_NONE, MAP_SWIZZLE_32, MAP_SWIZZLE_64, MAP_SWIZZLE_128 };

// Dimension 0 is the innermost. All zeros is no valid map.
typedef union {
  struct {
    uint64_t address;
    // As on the GPU. tensor_map_expose derives these from the rest.
    uint32_t format, low_strides[MAX_DESCRIPTOR_RANK - 1], high_strides;
    uint32_t last_indices[MAX_DESCRIPTOR_RANK];

    uint32_t shape[MAX_DESCRIPTOR_RANK];
    uint64_t strides[MAX_DESCRIPTOR_RANK - 1]; // in bytes, of dimensions 1 and up
    uint16_t box[MAX_DESCRIPTOR_RANK];
    uint8_t element_strides[MAX_DESCRIPTOR_RANK];
    uint8_t rank, element, interleave, swizzle, fills_with_nan;
  };
  uint8_t bytes[TENSOR_MAP_BYTES];
} TensorMap;

DataType map_element_type(MapElement element);

void tensor_map_expose(TensorMap *map);
bool tensor_map_is_empty(const TensorMap *map);
// The hardware has no empty tensor, and needs a mapped `address` even to read nothing. Compiled
// code knows the stand-in by an outermost extent that no i32 can give.
void tensor_map_stand_in(TensorMap *map, uint64_t address);

// Whether the hardware takes the map; the error says which of its rules is broken.
bool tensor_map_check(const TensorMap *map, Error *error);
