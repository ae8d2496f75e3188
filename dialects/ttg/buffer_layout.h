// What a !ttg.memdesc type says about where its elements lie. A leading dimension that the layout
// does not cover counts stages, which lie one after another. In a cluster, sizes and offsets are
// those in one block.
#pragma once

#include "gpu/shared_access.h"
#include "ir/types.h"

// The bytes that a scalar, or an element of a tensor or buffer, takes in shared memory.
int stored_bytes(Type type);

// Of one stage of the view.
SharedLayout buffer_layout(Type memdesc);
// The dimensions that the layout covers, in the whole allocation, and their bytes.
Shape buffer_stage_shape(Type memdesc);
int64_t buffer_stage_bytes(Type memdesc);
// Of all the view's stages.
int64_t buffer_total_bytes(Type memdesc);

typedef struct BufferPlace {
  int64_t stage;
  uint32_t offset; // Bytes into the stage, before gaps.
} BufferPlace;

// Of the element at these coordinates, an array attribute.
BufferPlace buffer_place(Type memdesc, Attr coordinates);
