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

Shape buffer_stage_shape(Type memdesc) {
  MemDesc buffer = memdesc_of(memdesc);
  Shape shape = buffer.alloc_shape;
  while (shape.rank > encoding_rank(buffer.encoding)) shape = shape_remove(shape, 0);
  return shape;
}

static Stage stage_of(Type memdesc) {
  Shape shape = buffer_stage_shape(memdesc);
  return (Stage){layout_empty(&shape),
                 encoding_placement(memdesc_of(memdesc).encoding, &shape, stored_bytes(memdesc))};
}

int64_t buffer_stage_bytes(Type memdesc) {
  SharedLayout layout = stage_of(memdesc).layout;
  uint32_t reached = bases_mask(&layout.offsets);
  return shared_past_gaps(&layout, reached ? 2LL << floor_log2(reached) : layout.element_bytes);
}

int64_t buffer_total_bytes(Type memdesc) {
  MemDesc buffer = memdesc_of(memdesc);
  bool has_stages = buffer.shape.rank > encoding_rank(buffer.encoding);
  return (has_stages ? buffer.shape.size[0] : 1) * buffer_stage_bytes(memdesc);
}

SharedLayout buffer_layout(Type memdesc) {
  Stage stage = stage_of(memdesc);
  Shape shape = memdesc_of(memdesc).shape;
  int leading = shape.rank - stage.tensor.rank;
  SharedLayout view = stage.layout;
  view.offsets = view.ranks = (Bases){0};
  for (int dim = stage.tensor.rank - 1; dim >= 0; dim--)
    for (int bit = 0; bit < stage.tensor.dim_bits[dim]; bit++) {
      int index = layout_dim_shift(&stage.tensor, dim) + bit;
      if (1LL << bit >= shape.size[leading + dim]) {
        view.view_bits |= stage.layout.offsets.at[index];
        continue;
      }
      bases_push(&view.offsets, stage.layout.offsets.at[index]);
      bases_push(&view.ranks, stage.layout.ranks.at[index]);
    }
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
