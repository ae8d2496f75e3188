// What each shared encoding means at a shape: the block that holds each element, and its offset.
#include "dialects/ttg/encoding.h"

#include "utils/bits.h"

// With fp4Padded, every 8 elements of a row are followed by the room for 8 more.
enum { FP4_RUN_BITS = 3 };

static SharedLayout place_swizzled(Attr encoding, Shape shape, int element_bytes) {
  Swizzle swizzle = swizzle_of(encoding);
  int row = swizzle.order[0];
  if (!encoding_fields(encoding).fp4_padded || shape.size[row] < 1 << FP4_RUN_BITS)
    return shared_layout_swizzled(&shape, element_bytes, &swizzle);
  shape.size[row] *= 2;
  Layout doubled = layout_empty(&shape);
  SharedLayout shared = shared_layout_swizzled(&shape, element_bytes, &swizzle);
  for (int bit = layout_dim_shift(&doubled, row) + FP4_RUN_BITS; bit < shared.offsets.count; bit++)
    shared.offsets.at[bit] = shared.offsets.at[bit + 1];
  shared.offsets.count--;
  return shared;
}

// Each block lays out its part alike.
static SharedLayout place_parts(Attr encoding, const Shape *shape, int element_bytes) {
  Attr blocks = encoding_fields(encoding).blocks;
  Shape part_shape = block_part(encoding, shape);
  Layout whole = layout_empty(shape), part = layout_empty(&part_shape);
  SharedLayout own = place_swizzled(encoding, part_shape, element_bytes);
  SharedLayout shared = {.element_bytes = element_bytes};
  for (int dim = shape->rank - 1; dim >= 0; dim--)
    for (int bit = 0; bit < whole.dim_bits[dim]; bit++) {
      int beyond = bit - part.dim_bits[dim];
      uint32_t rank = 0;
      for (int i = 0; beyond >= 0 && i < attr_length(blocks); i++)
        if (attr_int_item(attr_item(blocks, i), dim) == 1 << beyond) rank = 1U << i;
      bases_push(&shared.ranks, rank);
      bases_push(&shared.offsets,
                 beyond < 0 ? own.offsets.at[layout_dim_shift(&part, dim) + bit] : 0);
    }
  return shared;
}

// False if a basis lies outside the shape.
static bool append_elements(Bases *elements, Attr bases, const Layout *tensor) {
  for (int i = 0; i < attr_length(bases); i++) {
    uint32_t element = 0;
    for (int dim = 0; dim < tensor->rank; dim++) {
      int64_t coordinate = attr_int_item(attr_item(bases, i), dim);
      if (coordinate >> tensor->dim_bits[dim]) return false;
      element |= (uint32_t)coordinate << layout_dim_shift(tensor, dim);
    }
    bases_push(elements, element);
  }
  return true;
}

// The encoding gives the element at each offset and rank, and this is the inverse. It has no
// offsets if there is none.
static SharedLayout place_by_bases(const Encoding *fields, const Shape *shape, int element_bytes) {
  Layout tensor = layout_empty(shape);
  SharedLayout shared = {.element_bytes = element_bytes};
  Bases elements = {0};
  int bits = layout_dim_shift(&tensor, -1);
  uint32_t offset_mask = (uint32_t)low_mask(attr_length(fields->offsets));
  if (!append_elements(&elements, fields->offsets, &tensor) ||
      !append_elements(&elements, fields->blocks, &tensor) || bases_rank(&elements) != bits)
    return shared;
  for (int bit = 0; bit < bits; bit++) {
    uint32_t place = bases_solve(&elements, 1U << bit);
    bases_push(&shared.offsets, (place & offset_mask) * element_bytes);
    bases_push(&shared.ranks, (uint32_t)(place / ((uint64_t)offset_mask + 1)));
  }
  return shared;
}

SharedLayout encoding_placement(Attr encoding, const Shape *shape, int element_bytes) {
  Encoding fields = encoding_fields(encoding);
  SharedLayout shared = exists(fields.offsets) ? place_by_bases(&fields, shape, element_bytes)
                                               : place_parts(encoding, shape, element_bytes);
  for (int i = 0; i < attr_length(fields.gaps); i++) {
    Attr gap = attr_item(fields.gaps, i);
    shared_add_gap(&shared, (uint32_t)(attr_int_item(gap, 0) * element_bytes),
                   (uint32_t)(attr_int_item(gap, 1) * element_bytes));
  }
  return shared;
}

bool places_every_element(Attr encoding, const Shape *shape) {
  SharedLayout shared = encoding_placement(encoding, shape, 1);
  int placed = 0;
  for (int bit = 0; bit < shared.offsets.count; bit++)
    placed += shared.offsets.at[bit] || shared.ranks.at[bit];
  return 1LL << placed == shape_elements(shape);
}
