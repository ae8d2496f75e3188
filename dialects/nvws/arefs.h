// What the verifier and `ref` both need to know about arefs.
#pragma once

#include "dialects/nvws/types.h"
#include "dialects/ttng/tensor_memory.h"

// Scales have no dimension of stages, and so one slot.
static inline Shape aref_slot_shape(Type buffer) {
  Shape shape = memdesc_of(buffer).shape;
  return tmem_layout_of(buffer).contents == TMEM_SCALES ? shape : shape_remove(shape, 0);
}

static inline int64_t aref_slot_count(Type buffer) {
  return tmem_layout_of(buffer).contents == TMEM_SCALES ? 1 : memdesc_of(buffer).shape.size[0];
}
