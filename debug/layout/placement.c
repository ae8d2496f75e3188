#include "debug/layout/placement.h"

#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "dialects/types.h"

// Each block of a cluster counts its offsets from zero.
const int64_t *place_elements(Arena *arena, Type buffer) {
  MemDesc stage = memdesc_of(buffer);
  if (!places_every_element(stage.encoding, &stage.shape)) return NULL;
  SharedLayout layout = buffer_layout(buffer);
  int64_t count = shape_elements(&stage.shape), *offsets = NEW(arena, int64_t, count);
  for (int64_t i = 0; i < count; i++)
    offsets[i] = shared_past_gaps(&layout, bases_apply(&layout.offsets, (uint32_t)i));
  return offsets;
}
