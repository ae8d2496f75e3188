#include "tools/tt-layout/placement.h"

#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "dialects/types.h"
#include "utils/bits.h"

// The elements that the bases in a list of coordinates move to; false if one lies outside. Bases of
// zero make copies, and are left out.
static bool append_bases(Bases *elements, Attr list, const Shape *shape) {
  for (int i = 0; i < attr_length(list); i++) {
    uint32_t element = 0;
    for (int dim = 0; dim < shape->rank; dim++) {
      int64_t coordinate = attr_int_item(attr_item(list, i), dim);
      if (coordinate >= shape->size[dim]) return false;
      element = element * (uint32_t)shape->size[dim] + (uint32_t)coordinate;
    }
    if (element) bases_push(elements, element);
  }
  return true;
}

// Each block of a cluster counts its offsets from zero.
static bool place_by_bases(int64_t *offsets, const Encoding *fields, const Shape *shape) {
  Bases elements = {0};
  int bits = floor_log2((uint64_t)shape_elements(shape));
  if (!append_bases(&elements, fields->offsets, shape) ||
      elements.count != attr_length(fields->offsets) ||
      !append_bases(&elements, fields->blocks, shape))
    return false;
  if (elements.count != bits || bases_rank(&elements) != bits) return false;
  for (uint32_t place = 0; place < 1U << bits; place++)
    offsets[bases_apply(&elements, place)] =
        (int64_t)(place & low_mask(attr_length(fields->offsets)));
  return true;
}

// With fp4Padded, every 8 elements of a row are followed by the room for 8 more.
static void place_by_swizzle(int64_t *offsets, const Encoding *fields, Type buffer) {
  enum { RUN_BITS = 3 };
  MemDesc stage = memdesc_of(buffer);
  Swizzle swizzle = swizzle_of(stage.encoding);
  Layout shape = layout_empty(&stage.shape);
  int64_t count = shape_elements(&stage.shape);
  int row = swizzle.order[0];
  uint32_t before_gap =
      (uint32_t)low_mask(layout_dim_shift(&shape, row) + MIN(RUN_BITS, shape.dim_bits[row]));
  if (fields->fp4_padded) stage.shape.size[row] *= 2;
  Bases places = shared_layout_swizzled(&stage.shape, 1, &swizzle).offsets;
  for (uint32_t element = 0; element < count; element++)
    offsets[element] =
        bases_apply(&places, element + (fields->fp4_padded ? element & ~before_gap : 0));
}

static int64_t past_gaps(int64_t offset, Attr gaps) {
  int64_t skipped = 0;
  for (int i = 0; i < attr_length(gaps); i++)
    skipped += offset / attr_int_item(attr_item(gaps, i), 0) * attr_int_item(attr_item(gaps, i), 1);
  return offset + skipped;
}

const int64_t *place_elements(Arena *arena, Type buffer) {
  MemDesc stage = memdesc_of(buffer);
  Encoding fields = encoding_fields(stage.encoding);
  int64_t count = shape_elements(&stage.shape), *offsets = NEW(arena, int64_t, count);
  if (!exists(fields.offsets)) place_by_swizzle(offsets, &fields, buffer);
  else if (!place_by_bases(offsets, &fields, &stage.shape)) return NULL;
  int bytes = stored_bytes(buffer);
  for (int64_t i = 0; i < count; i++) offsets[i] = past_gaps(offsets[i], fields.gaps) * bytes;
  return offsets;
}
