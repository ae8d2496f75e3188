// Each warp's quarter of tensor memory has all the scales: row r in lane r % 32, and four along K
// in a column. tcgen05.cp fills four columns of the 32 lanes from 512 bytes.
#include "dialects/ttng/scales.h"

#include "dialects/ttg/encoding.h"
#include "dialects/ttng/placement.h"
#include "dialects/ttng/products.h"
#include "dialects/ttng/tensor_memory.h"
#include "dialects/verify.h"
#include "utils/bits.h"

enum { ROWS, RUNS };
enum { COPIED_BYTES = 16 };

static Type divided_buffer_type(Type scales, Shape part, bool is_mutable) {
  Shape shape = any_shape_of(scales);
  TmemLayout layout = {TMEM_SCALES, shape.size[ROWS] / part.size[ROWS],
                       shape.size[RUNS] / part.size[RUNS]};
  return tmem_buffer_type(&shape, any_element_of(scales), &layout, is_mutable);
}

Type scales_buffer_type(Type scales, bool is_mutable) {
  Shape shape = any_shape_of(scales);
  if (is_memdesc(scales))
    return divided_buffer_type(scales, block_part(memdesc_of(scales).encoding, &shape), is_mutable);
  Layout layout = layout_of(scales);
  Cuts cuts = layout_cuts(&layout);
  return divided_buffer_type(scales, cuts_part(&cuts, shape), is_mutable);
}

// Warps past the first four take columns of their own, while there are any.
Layout stored_scales_layout(Type scales, int index, Type sums) {
  Shape shape = shape_of(scales);
  Layout layout = layout_empty(&shape), result = layout_of(sums);
  int row_bits = layout.dim_bits[ROWS], run_bits = layout.dim_bits[RUNS];
  FOR_EACH (basis, result.blocks) {
    int row = layout_coordinate(&result, *basis, index);
    layout_append(&layout, AXIS_BLOCK, row ? ROWS : NO_DIM, floor_log2((uint64_t)row));
    row_bits -= row != 0;
  }
  for (int bit = 0; bit < LANE_BITS; bit++)
    layout_append(&layout, AXIS_LANE, bit < row_bits ? ROWS : NO_DIM, bit);
  for (int bit = 0; bit < result.warps.count; bit++) {
    bool is_further = 1 << bit >= TMEM_WARPS;
    if (is_further && 1 << run_bits > TMEM_COLUMN_BYTES)
      layout_append(&layout, AXIS_WARP, RUNS, --run_bits);
    else if (is_further && row_bits > LANE_BITS)
      layout_append(&layout, AXIS_WARP, ROWS, --row_bits);
    else layout_append(&layout, AXIS_WARP, NO_DIM, 0);
  }
  layout_complete(&layout, RUNS);
  layout_complete(&layout, ROWS);
  return layout;
}

Type buffer_in_order(const Layout *order, Type element) {
  Context context = type_context(element);
  Attr bases[MAX_BASES];
  for (int bit = 0; bit < order->registers.count; bit++) {
    Attr coordinates[MAX_RANK];
    for (int dim = 0; dim < order->rank; dim++)
      coordinates[dim] = attr_i64(context, layout_coordinate(order, order->registers.at[bit], dim));
    bases[bit] = attr_array(context, coordinates, order->rank);
  }
  Encoding fields = {ENCODING_SHARED_LINEAR, .alignment = COPIED_BYTES,
                     .offsets = attr_array(context, bases, order->registers.count)};
  return memdesc_type(&(MemDesc){layout_shape(order), element, encoding_create(context, &fields)});
}

// False if no element lies at one of the places `first`, 2 * `first`, ... below `end`.
static bool append_places(Layout *order, const Bases *places, uint32_t first, uint32_t end) {
  for (uint32_t place = first; place < end; place *= 2) {
    if (!bases_invert(places, place)) return false;
    bases_push(&order->registers, bases_invert(places, place));
  }
  return true;
}

Type copied_scales_type(Type scales) {
  Shape shape = any_shape_of(scales);
  if (shape.rank != 2 || element_bits(scales) != 8) return NO_TYPE;
  Bases places = tmem_placement(divided_buffer_type(scales, shape, true)).places;
  uint32_t bytes = bases_mask(&places) % TMEM_LANE_STEP + 1;
  Layout order = layout_empty(&shape);
  bool is_dense = append_places(&order, &places, 1, COPIED_BYTES) &&
                  append_places(&order, &places, TMEM_LANE_STEP, WARP_SIZE * TMEM_LANE_STEP) &&
                  append_places(&order, &places, COPIED_BYTES, bytes);
  return is_dense && order.registers.count == places.count
             ? buffer_in_order(&order, any_element_of(scales))
             : NO_TYPE;
}

bool can_copy_scales(Type buffer) {
  Encoding layout = encoding_fields(memdesc_of(buffer).encoding);
  return layout.kind == ENCODING_SHARED_LINEAR && !attr_length(layout.blocks) &&
         !plan_tensor_copy(buffer, scales_buffer_type(buffer, true), &(TensorCopy){0});
}
