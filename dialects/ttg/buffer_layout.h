// What a !ttg.memdesc type says about where its elements lie. A leading dimension that the layout
// does not cover counts stages, which lie one after another.
#pragma once

#include "gpu/shared_access.h"
#include "ir/types.h"

// The bytes that a scalar, or an element of a tensor or buffer, takes in shared memory.
int stored_bytes(Type type);

SharedLayout buffer_layout(Type memdesc);
// The bytes of the dimensions that the layout covers, in the whole allocation.
int64_t buffer_stage_bytes(Type memdesc);

typedef struct BufferPlace {
  int64_t stage;
  uint32_t offset; // Bytes into the stage.
} BufferPlace;

// Of the element at these coordinates, an array attribute.
BufferPlace buffer_place(Type memdesc, Attr coordinates);
