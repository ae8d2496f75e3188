#include "dialects/ttng/tensor_memory.h"

#include "gpu/target.h"
#include "utils/bits.h"

enum { SCALE_BITS = 8, SCALE_ROWS = 32, SCALES_IN_COLUMN = 4 };

static bool is_count(int64_t number, int64_t most) {
  return is_power_of_two(number) && number <= most;
}

const char *tmem_layout_problem(const TmemLayout *layout) {
  if (!is_count(layout->row_parts, MAX_CLUSTER_BLOCKS) ||
      !is_count(layout->column_parts, MAX_CLUSTER_BLOCKS))
    return "CTASplitM and CTASplitN must be powers of two, at most 16";
  if (layout->contents == TMEM_SCALES) return NULL;
  if (layout->tile_rows != TMEM_LANES && layout->tile_rows != TMEM_LANES / 2)
    return "blockM must be 64 or 128";
  if (!is_count(layout->tile_columns, TMEM_COLUMNS))
    return "blockN must be a power of two, at most 512";
  return is_count(layout->stride, TMEM_COLUMN_BITS / 8) ? NULL : "colStride must be 1, 2 or 4";
}

// Of one stage, in one block.
static TmemExtent stage_extent(const TmemLayout *layout, const Shape *shape, int bits) {
  int64_t rows = MAX(1, shape->size[shape->rank - 2] / layout->row_parts);
  int64_t columns = MAX(1, shape->size[shape->rank - 1] / layout->column_parts);
  if (layout->contents == TMEM_SCALES)
    return (TmemExtent){TMEM_LANES, MAX(LEAST_SCALE_COLUMNS, rows / SCALE_ROWS) *
                                        MAX(1, columns / SCALES_IN_COLUMN)};
  bool is_one_tile = rows <= layout->tile_rows && columns <= layout->tile_columns;
  int64_t lanes = is_one_tile && !layout->is_paired ? layout->tile_rows : TMEM_LANES;
  return (TmemExtent){lanes,
                      MAX(1, rows * columns * layout->stride * bits / TMEM_COLUMN_BITS / lanes)};
}

TmemExtent tmem_extent(Type memdesc) {
  TmemLayout layout = tmem_layout_of(memdesc);
  Shape shape = memdesc_of(memdesc).shape;
  TmemExtent extent = stage_extent(&layout, &shape, element_bits(memdesc));
  if (shape.rank > 2) extent.columns *= shape.size[0];
  return extent;
}

int64_t tmem_stage_columns(Type memdesc) {
  TmemLayout layout = tmem_layout_of(memdesc);
  Shape whole = memdesc_of(memdesc).alloc_shape;
  return stage_extent(&layout, &whole, element_bits(memdesc)).columns;
}

Type tmem_buffer_type(const Shape *shape, Type element, const TmemLayout *layout, bool is_mutable) {
  Context context = type_context(element);
  return memdesc_type(&(MemDesc){*shape, element, tmem_encoding(context, layout),
                                 tensor_memory_space(context), is_mutable});
}

const char *tmem_buffer_problem(Type memdesc) {
  TmemLayout layout = tmem_layout_of(memdesc);
  MemDesc buffer = memdesc_of(memdesc);
  const Shape *whole = &buffer.alloc_shape;
  int bits = element_bits(memdesc);
  if (!layout.contents || !in_tensor_memory(memdesc))
    return "must have both tensor memory's space and one of its layouts, or neither";
  if (layout.contents == TMEM_SCALES)
    return buffer.shape.rank == 2 && whole->rank == 2 && bits == SCALE_BITS
               ? NULL
               : "must be one matrix of 8-bit scales";
  if (buffer.shape.rank != 2 && buffer.shape.rank != 3) return "must have 2 or 3 dimensions";
  if (!bits || bits * layout.stride > TMEM_COLUMN_BITS)
    return "must have numbers that lie at most 32 bits apart";
  if (whole->size[whole->rank - 2] < layout.tile_rows * layout.row_parts ||
      whole->size[whole->rank - 1] < layout.tile_columns * layout.column_parts)
    return "is smaller than a tile of its layout in each block";
  return stage_extent(&layout, whole, bits).columns <= TMEM_COLUMNS
             ? NULL
             : "needs more than tensor memory's 512 columns";
}

Values tmem_product_signals(Arena *arena, Op product) {
  if (op_kind(product) == OP_TTNG_TC_GEN5_MMA)
    return values_concat(arena, ttng_tc_gen5_mma_barriers(arena, product),
                         ttng_tc_gen5_mma_barrier_preds(arena, product));
  return values_concat(arena, ttng_tc_gen5_mma_scaled_barriers(arena, product),
                       ttng_tc_gen5_mma_scaled_barrier_preds(arena, product));
}
