// What a descriptor's type says about its tensor map. A descriptor whose block has a shared layout
// is a tensor map for TMA; one without is turned into pointers.
#pragma once

#include "dialects/ops.h"
#include "gpu/shared_access.h"

enum { TENSOR_MAP_SIZE = 128, TMA_ALIGNMENT = 16 };

// As PTX's tensormap.replace and Triton's metadata number them.
typedef enum TmaElement {
  TMA_U8,
  TMA_U16,
  TMA_U32,
  TMA_S32,
  TMA_U64,
  TMA_S64,
  TMA_F16,
  TMA_F32,
  TMA_F64 = 9,
  TMA_BF16,
  TMA_PADDED_4_BITS = 14,
} TmaElement;

typedef struct TmaFormat {
  Shape box; // What one instruction moves. A block may take several.
  int element_bytes;
  TmaElement element;
  int swizzle_mode; // 1, 2 and 3 for 32, 64 and 128 bytes; 0 for none.
  bool is_padded;   // Each 8 bytes take 16 in shared memory, and the map counts their halves.
} TmaFormat;

bool is_tensor_map(Type type);
// Whether the op is a tt.descriptor_load, store or reduce through one.
bool is_tma_access(Op op);
// The tensor that such an op loads or stores, and the swizzle of its buffer.
Type accessed_tile(Op access);
Swizzle access_swizzle(Op access);
TmaFormat tma_format(Type tensor_map);
// How one instruction lays out its box.
SharedLayout tma_box_layout(Type tensor_map);
// The map by which a bulk copy goes. If the op's buffer holds only the first boxes of the block,
// as in Gluon's epilogues in subtiles, this has them for its block.
Type copied_map(Op copy);
// The same descriptor as a tensor map, with the widest swizzle that its block allows.
Type as_tensor_map(Type descriptor, Cuts cuts);
Type as_swizzled_map(Type descriptor, Cuts cuts, int swizzle_bytes);
// Of a buffer for the map's block, which may leave out leading dimensions of extent 1.
Swizzle tma_swizzle(Type tensor_map, int rank);

// The bits that may be set in a stride that counts elements.
int64_t tma_stride_bits(Type tensor_map);

// The results of ttng.tensormap_fields.
int tensor_map_field_count(Type descriptor);
Type tensor_map_field_type(Type descriptor, int field);

// Whether both TMA and a single atomic instruction have this reduction.
bool tma_reduces_like_atomics(DescriptorReduce kind, TmaElement element);

// Why the hardware has no such tensor map; null if it has.
const char *tensor_map_problem(Type tensor_map);
