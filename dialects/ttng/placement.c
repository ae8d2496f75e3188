// Each bit of a row's and of a column's number gets a lane bit or the next free column bit. For
// 256x128 f32 in tiles of 128x64:
//
//   rows 1 to 64      lanes 1 to 64
//   columns 1 to 32   columns 1 to 32
//   row 128           column 64
//   column 64         column 128
#include "dialects/ttng/placement.h"

#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttng/tensor_memory.h"
#include "utils/bits.h"

enum { ROWS, COLUMNS };

typedef struct Placer {
  Bases dims[2];
  Shape part; // Of the whole allocation.
  uint32_t next_byte;
} Placer;

static bool has_more(const Placer *p, int dim, int64_t up_to) {
  return 1LL << p->dims[dim].count < MIN(up_to, p->part.size[dim]);
}

static void in_lanes(Placer *p, int dim, int64_t up_to, uint32_t lane) {
  for (; has_more(p, dim, up_to); lane *= 2) bases_push(&p->dims[dim], lane * TMEM_LANE_STEP);
}

static void in_columns(Placer *p, int dim, int64_t up_to) {
  for (; has_more(p, dim, up_to); p->next_byte *= 2) bases_push(&p->dims[dim], p->next_byte);
}

// Half of each warp's lanes are left for a second tile.
static void place_half_tiles(Placer *p, const TmemLayout *layout) {
  enum { WARP_ROWS = WARP_SIZE / 2 };
  in_lanes(p, ROWS, WARP_ROWS, 1);
  in_lanes(p, ROWS, layout->tile_rows, WARP_SIZE);
  in_columns(p, COLUMNS, layout->tile_columns);
  if (has_more(p, ROWS, TMEM_LANES)) in_lanes(p, ROWS, TMEM_LANES, WARP_ROWS);
  else in_lanes(p, COLUMNS, 2 * layout->tile_columns, WARP_ROWS);
}

static void place_matrix(Placer *p, const TmemLayout *layout) {
  bool is_half = layout->tile_rows < TMEM_LANES;
  if (is_half && !layout->is_paired) {
    place_half_tiles(p, layout);
    return;
  }
  // Each block of a pair has its 64 rows twice, for the two halves of a tile's columns.
  in_lanes(p, ROWS, layout->tile_rows, 1);
  in_columns(p, COLUMNS, layout->tile_columns >> is_half);
  in_lanes(p, COLUMNS, layout->tile_columns, TMEM_LANES / 2);
}

static void place_scales(Placer *p) {
  in_lanes(p, ROWS, WARP_SIZE, 1);
  in_columns(p, COLUMNS, TMEM_COLUMN_BYTES);
  p->next_byte = TMEM_COLUMN_BYTES;
  in_columns(p, ROWS, INT64_MAX);
  p->next_byte = MAX(p->next_byte, LEAST_SCALE_COLUMNS * TMEM_COLUMN_BYTES);
}

static Shape last_matrix(const Shape *shape) {
  return (Shape){2, {shape->size[shape->rank - 2], shape->size[shape->rank - 1]}};
}

static Shape whole_part(Type memdesc) {
  TmemLayout layout = tmem_layout_of(memdesc);
  MemDesc buffer = memdesc_of(memdesc);
  Shape whole = last_matrix(&buffer.alloc_shape);
  return (Shape){2,
                 {MAX(1, whole.size[ROWS] / layout.row_parts),
                  MAX(1, whole.size[COLUMNS] / layout.column_parts)}};
}

Shape tmem_part(Type memdesc) {
  MemDesc buffer = memdesc_of(memdesc);
  Shape view = last_matrix(&buffer.shape), part = whole_part(memdesc);
  for (int dim = ROWS; dim <= COLUMNS; dim++) part.size[dim] = MIN(part.size[dim], view.size[dim]);
  return part;
}

TensorPlacement tmem_placement(Type memdesc) {
  TmemLayout layout = tmem_layout_of(memdesc);
  TensorPlacement placement = {.element_bytes = stored_bytes(memdesc)};
  Placer p = {.part = whole_part(memdesc),
              (uint32_t)(placement.element_bytes * MAX(1, layout.stride))};
  if (layout.contents == TMEM_SCALES) {
    place_scales(&p);
    uint32_t unused = (WARP_SIZE / 2 - 1) * TMEM_LANE_STEP & ~bases_mask(&p.dims[ROWS]);
    placement.copies = (TMEM_LANES - WARP_SIZE) * TMEM_LANE_STEP | unused;
  } else {
    place_matrix(&p, &layout);
  }
  in_columns(&p, ROWS, INT64_MAX);
  in_columns(&p, COLUMNS, INT64_MAX);

  MemDesc buffer = memdesc_of(memdesc);
  Shape view = last_matrix(&buffer.shape);
  for (int dim = COLUMNS; dim >= ROWS; dim--)
    for (int bit = 0; 1LL << bit < view.size[dim]; bit++)
      bases_push(&placement.places, p.dims[dim].at[bit]);
  return placement;
}

uint32_t tmem_place(Type memdesc, int64_t row, int64_t column) {
  TensorPlacement placement = tmem_placement(memdesc);
  Shape shape = memdesc_of(memdesc).shape;
  return bases_apply(&placement.places, (uint32_t)(row * shape.size[shape.rank - 1] + column));
}

bool plan_tmem_access(Type tensor, Type memdesc, TensorAccess *access) {
  if (!is_register_encoding(encoding_of(tensor)) || rank_of(tensor) != 2) return false;
  Layout layout = layout_of(tensor);
  TensorPlacement placement = tmem_placement(memdesc);
  return plan_tensor_access(&layout, &placement, access);
}
