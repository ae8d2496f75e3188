// Tensor maps as bulk copies read them.
#pragma once

#include "exec/launch/tensor_map.h"
#include "exec/sim/access.h"
#include "exec/sim/swizzle.h"

// Reads the map at a generic address, and checks it for an instruction with `rank` coordinates.
// Elements of 4 or 6 bits, 16 of which are padded to a chunk in shared memory, come back as bytes.
// `packed` is how many bytes of a chunk are in global memory.
bool tensor_map_read(Step *step, unsigned lane, uint64_t address, int rank, TensorMap *map,
                     uint32_t *packed);

// These two are for a map that has been checked.
const PtxType *tensor_map_type(const TensorMap *map);
static inline uint32_t tensor_map_span(const TensorMap *map) { return CHUNK_BYTES << map->swizzle; }
