#include "dialects/ttg/buffer_layout.h"

#include "dialects/ttg/encoding.h"
#include "dialects/types.h"
#include "utils/bits.h"

int stored_bytes(Type type) { return MAX(1, element_bits(type) / 8); }

// One stage of the allocation that a memdesc is a view of.
typedef struct Stage {
  Layout tensor;
  SharedLayout layout;
} Stage;

static Stage stage_of(Type memdesc) {
  MemDesc buffer = memdesc_of(memdesc);
  Shape shape = buffer.alloc_shape;
  while (shape.rank > encoding_rank(buffer.encoding)) shape = shape_remove(shape, 0);
  Swizzle swizzle = swizzle_of(buffer.encoding);
  return (Stage){layout_empty(&shape),
                 shared_layout_swizzled(&shape, stored_bytes(memdesc), &swizzle)};
}

static int64_t bytes_of(const Stage *stage) {
  return (int64_t)stage->layout.element_bytes << stage->layout.offsets.count;
}

int64_t buffer_stage_bytes(Type memdesc) {
  Stage stage = stage_of(memdesc);
  return bytes_of(&stage);
}

SharedLayout buffer_layout(Type memdesc) {
  Stage stage = stage_of(memdesc);
  Shape shape = memdesc_of(memdesc).shape;
  int leading = shape.rank - stage.tensor.rank;
  SharedLayout view = {.element_bytes = stage.layout.element_bytes};
  for (int dim = stage.tensor.rank - 1; dim >= 0; dim--)
    for (int bit = 0; bit < stage.tensor.dim_bits[dim]; bit++) {
      uint32_t offset = stage.layout.offsets.at[layout_dim_shift(&stage.tensor, dim) + bit];
      if (1LL << bit < shape.size[leading + dim]) bases_push(&view.offsets, offset);
      else view.view_bits |= offset;
    }
  for (int64_t stages = 1; leading && stages < shape.size[0]; stages *= 2)
    bases_push(&view.offsets, (uint32_t)(stages * bytes_of(&stage)));
  return view;
}

BufferPlace buffer_place(Type memdesc, Attr coordinates) {
  Stage stage = stage_of(memdesc);
  int leading = attr_length(coordinates) - stage.tensor.rank;
  uint32_t element = 0;
  for (int dim = 0; dim < stage.tensor.rank; dim++)
    element |= (uint32_t)attr_int_item(coordinates, leading + dim)
               << layout_dim_shift(&stage.tensor, dim);
  return (BufferPlace){leading ? attr_int_item(coordinates, 0) : 0,
                       bases_apply(&stage.layout.offsets, element)};
}
