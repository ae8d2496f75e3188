// What each register encoding means at a shape. Every one hands out the bits of each dimension,
// lowest first, to registers, lanes and warps; bits that are left over go to registers.
#include "dialects/ttg/encoding.h"

#include "utils/bits.h"

enum { INTERLEAVED_BITS = 4 };

typedef struct Tiling {
  Layout layout;
  int bits_used[MAX_RANK];
  int skipped_dim; // Threads along this dimension hold copies: a dot operand's K.
} Tiling;

static void place(Tiling *tiling, Axis axis, int dim, int bit) {
  layout_append(&tiling->layout, axis, dim, bit);
  if (dim != NO_DIM) tiling->bits_used[dim] = MAX(tiling->bits_used[dim], bit + 1);
}

static void tile(Tiling *tiling, Axis axis, int dim, int64_t count) {
  for (; count > 1; count /= 2)
    place(tiling, axis, dim == tiling->skipped_dim ? NO_DIM : dim, tiling->bits_used[dim]);
}

static void tile_blocked(Tiling *tiling, Attr encoding) {
  Blocking blocking = blocking_of(encoding);
  const int *counts[] = {blocking.size_per_thread, blocking.threads_per_warp,
                         blocking.warps_per_cta};
  for (Axis axis = 0; axis < AXIS_BLOCK; axis++)
    for (int i = 0; i < blocking.rank; i++)
      tile(tiling, axis, blocking.order[i], counts[axis][blocking.order[i]]);
  for (int i = 0; i < blocking.rank; i++) layout_complete(&tiling->layout, blocking.order[i]);
}

// An operand's K takes the place of the result's other dimension.
static int tensor_dim(const Tiling *tiling, MultiplyDim dim) {
  int rank = tiling->layout.rank;
  if (dim == DIM_NONE) return NO_DIM;
  return dim == DIM_K ? tiling->skipped_dim : dim == DIM_M ? rank - 2 : rank - 1;
}

int mma_coordinate_bit(const Encoding *mma, TileBit bit) {
  int64_t flag = bit.dim == DIM_M ? INTERLEAVED_ROWS : INTERLEAVED_COLUMNS;
  bool interleaved = mma->version >= UNIT_WARP && (mma->minor_version & flag);
  return interleaved ? (bit.bit + 1) % INTERLEAVED_BITS : bit.bit;
}

// K's bits go in turn, so that a thread's run along it can be wider than the instruction's.
static void place_tile_bit(Tiling *tiling, const Encoding *mma, Axis axis, TileBit bit) {
  int dim = tensor_dim(tiling, bit.dim);
  place(tiling, axis, dim,
        bit.dim == DIM_K ? tiling->bits_used[dim] : mma_coordinate_bit(mma, bit));
}

// `operand` is null for the accumulator.
static void tile_mma(Tiling *tiling, const Encoding *mma, const Encoding *operand) {
  const MultiplyRow *model =
      multiply_unit_model(mma->version == UNIT_QUAD_PAIR ? UNIT_QUAD_PAIR : UNIT_WARP);
  const Fragment *fragment = !operand           ? model->c_fragment
                             : operand->operand ? model->b_fragment
                                                : model->a_fragment;
  bool warp_group = mma->version == UNIT_WARP_GROUP;
  int m = tensor_dim(tiling, DIM_M), n = tensor_dim(tiling, DIM_N), k = tiling->skipped_dim;
  int64_t tile_rows = attr_int_item(mma->instr_shape, warp_group ? 0 : m);

  for (int64_t run = operand ? operand->k_width : 1; run > 1; run /= 2)
    place_tile_bit(tiling, mma, AXIS_REGISTER, (TileBit){DIM_K, 0});
  for (int lane = 0; lane < LANE_BITS; lane++)
    place_tile_bit(tiling, mma, AXIS_LANE, fragment->lanes[lane]);
  for (int i = 0; i < fragment_register_bits(fragment); i++) {
    TileBit bit = fragment->registers[i];
    if (bit.dim == DIM_N || (bit.dim == DIM_M && 1 << bit.bit < tile_rows))
      place_tile_bit(tiling, mma, AXIS_REGISTER, bit);
  }
  if (operand) place_tile_bit(tiling, mma, AXIS_REGISTER, (TileBit){DIM_K, 0});
  if (warp_group) tile(tiling, AXIS_REGISTER, n, attr_int_item(mma->instr_shape, 1) / 8);

  const int order[] = {warp_group ? m : n, warp_group ? n : m, 0};
  for (int i = 0; i < tiling->layout.rank; i++)
    tile(tiling, AXIS_WARP, order[i], attr_int_item(mma->warps_per_cta, order[i]));
  // K comes last, so that one load serves one step of K.
  for (int i = 0; i < tiling->layout.rank; i++)
    if (order[i] != k) layout_complete(&tiling->layout, order[i]);
}

int moved_dim(Attr basis) {
  int dim = attr_length(basis) - 1;
  while (dim != NO_DIM && attr_int_item(basis, dim) == 0) dim--;
  return dim;
}

static void tile_linear(Tiling *tiling, const Encoding *linear) {
  const Attr axes[] = {linear->registers, linear->lanes, linear->warps, linear->blocks};
  for (Axis axis = 0; axis < AXIS_COUNT; axis++)
    for (int i = 0; i < attr_length(axes[axis]); i++) {
      Attr basis = attr_item(axes[axis], i);
      int dim = moved_dim(basis);
      place(tiling, axis, dim, floor_log2((uint64_t)attr_int_item(basis, dim)));
    }
}

static void tile_dot_operand(Tiling *tiling, const Encoding *operand) {
  tiling->skipped_dim = tiling->layout.rank - 1 - (int)operand->operand;
  Encoding parent = encoding_fields(operand->parent);
  if (parent.kind == ENCODING_MMA) tile_mma(tiling, &parent, operand);
  else tile_blocked(tiling, operand->parent);
}

static Layout tiled_layout(Attr encoding, const Encoding *fields, const Shape *shape) {
  Tiling tiling = {layout_empty(shape), .skipped_dim = NO_DIM};
  switch (fields->kind) {
  case ENCODING_BLOCKED: tile_blocked(&tiling, encoding); break;
  case ENCODING_MMA: tile_mma(&tiling, fields, NULL); break;
  case ENCODING_DOT_OPERAND: tile_dot_operand(&tiling, fields); break;
  default: tile_linear(&tiling, fields);
  }
  for (int dim = shape->rank - 1; dim >= 0; dim--) layout_complete(&tiling.layout, dim);
  return tiling.layout;
}

Shape block_part(Attr encoding, const Shape *shape) {
  Cuts cuts = cuts_of(encoding);
  return cuts_part(&cuts, *shape);
}

// Blocks lay out their parts alike, and take the bits above those of a part.
static void append_cut(Layout *layout, Cut cut, const Shape *part, const Shape *whole) {
  if (cut.dim == NO_DIM) {
    bases_push(&layout->blocks, 0);
    return;
  }
  *layout = layout_resize(layout, cut.dim, whole->size[cut.dim]);
  layout_append(layout, AXIS_BLOCK, cut.dim,
                floor_log2((uint64_t)(cut.step * part->size[cut.dim])));
  layout->registers = bases_within(&layout->registers, ~bases_mask(&layout->blocks));
}

Layout encoding_layout(Attr encoding, const Shape *shape) {
  Encoding fields = encoding_fields(encoding);
  if (fields.kind == ENCODING_SLICE) {
    Shape expanded = shape_insert(*shape, (int)fields.dim, 1);
    return layout_reshape(encoding_layout(fields.parent, &expanded), shape);
  }
  Cuts cuts = fields.kind == ENCODING_LINEAR ? (Cuts){0} : cuts_of(encoding);
  Shape part = cuts_part(&cuts, *shape);
  Layout layout = tiled_layout(encoding, &fields, &part);
  FOR_EACH (cut, cuts) append_cut(&layout, *cut, &part, shape);
  return layout;
}

Layout layout_of(Type tensor) {
  Shape shape = shape_of(tensor);
  return encoding_layout(encoding_of(tensor), &shape);
}

Layout thread_layout(Type type, Team team) {
  return is_tensor(type) ? layout_of(type) : layout_uniform(team);
}
