#include "dialects/ttg/encoding.h"

#include "dialects/ttng/layouts.h"
#include "utils/bits.h"

bool is_register_encoding(Attr encoding) {
  EncodingKind kind = encoding_kind(encoding);
  return kind >= ENCODING_BLOCKED && kind <= ENCODING_LINEAR;
}

int rank_of_fields(const Encoding *fields) {
  if (exists(fields->offsets)) return attr_length(attr_item(fields->offsets, 0));
  switch (fields->kind) {
  case ENCODING_SLICE: return encoding_rank(fields->parent) - 1;
  case ENCODING_DOT_OPERAND: return encoding_rank(fields->parent);
  case ENCODING_MMA: return attr_length(fields->warps_per_cta);
  case ENCODING_LINEAR:
    return attr_length(
        attr_item(attr_length(fields->lanes) ? fields->lanes : fields->registers, 0));
  case ENCODING_NVMMA_SHARED: return (int)fields->rank;
  default: return attr_length(fields->order);
  }
}

int encoding_rank(Attr encoding) {
  Encoding fields = encoding_fields(encoding);
  if (!fields.kind && tmem_layout(encoding).contents) return 2;
  return rank_of_fields(&fields);
}

Team encoding_team(Attr encoding) {
  Encoding fields = encoding_fields(encoding);
  if (exists(fields.parent)) return encoding_team(fields.parent);
  Team team = {1 << attr_length(fields.warps), 1 << attr_length(fields.blocks)};
  for (int dim = 0; dim < attr_length(fields.warps_per_cta); dim++)
    team.warps *= (int)attr_int_item(fields.warps_per_cta, dim);
  return team;
}

static Attr int_list(Context context, const int *numbers, int count) {
  Attr items[MAX_RANK];
  for (int i = 0; i < count; i++) items[i] = attr_i64(context, numbers[i]);
  return attr_array(context, items, count);
}

static void read_list(Attr list, int *numbers) {
  for (int i = 0; i < attr_length(list); i++) numbers[i] = (int)attr_int_item(list, i);
}

void cuts_push(Cuts *cuts, Shape *part, int dim) {
  Cut cut = {dim, 1};
  FOR_EACH (earlier, *cuts) cut.step <<= earlier->dim == dim;
  cuts->at[cuts->count++] = cut;
  if (dim != NO_DIM) part->size[dim] /= 2;
}

Cuts default_cuts(Shape *shape, Team team) {
  Cuts cuts = {0};
  for (int dim = 0; 1 << cuts.count < team.blocks;)
    if (shape_elements(shape) <= (int64_t)team.warps * WARP_SIZE) cuts_push(&cuts, shape, NO_DIM);
    else if (shape->size[dim] > 1) cuts_push(&cuts, shape, dim);
    else dim++;
  return cuts;
}

Cuts cuts_of(Attr encoding) {
  Encoding fields = encoding_fields(encoding);
  bool is_operand = fields.kind == ENCODING_DOT_OPERAND;
  int k = is_operand ? rank_of_fields(&fields) - 1 - (int)fields.operand : NO_DIM;
  Attr bases = is_operand ? encoding_fields(fields.parent).blocks : fields.blocks;
  Cuts cuts = {attr_length(bases)};
  for (int i = 0; i < cuts.count; i++) {
    int dim = moved_dim(attr_item(bases, i));
    cuts.at[i] = dim == k || dim == NO_DIM
                     ? (Cut){NO_DIM}
                     : (Cut){dim, (int)attr_int_item(attr_item(bases, i), dim)};
  }
  return cuts;
}

Attr cuts_attr(Context context, const Cuts *cuts, int rank) {
  Attr bases[MAX_CLUSTER_BITS];
  for (int i = 0; i < cuts->count; i++) {
    int steps[MAX_RANK] = {0};
    if (cuts->at[i].dim != NO_DIM) steps[cuts->at[i].dim] = cuts->at[i].step;
    bases[i] = int_list(context, steps, rank);
  }
  return cuts->count ? attr_array(context, bases, cuts->count) : NO_ATTR;
}

Attr blocked_encoding(Context context, const Blocking *blocking) {
  int rank = blocking->rank;
  Encoding fields = {ENCODING_BLOCKED,
                     .size_per_thread = int_list(context, blocking->size_per_thread, rank),
                     .threads_per_warp = int_list(context, blocking->threads_per_warp, rank),
                     .warps_per_cta = int_list(context, blocking->warps_per_cta, rank),
                     .order = int_list(context, blocking->order, rank),
                     .blocks = cuts_attr(context, &blocking->cuts, rank)};
  return encoding_create(context, &fields);
}

Blocking blocking_of(Attr blocked) {
  Encoding fields = encoding_fields(blocked);
  Blocking blocking = {.rank = attr_length(fields.order), .cuts = cuts_of(blocked)};
  read_list(fields.size_per_thread, blocking.size_per_thread);
  read_list(fields.threads_per_warp, blocking.threads_per_warp);
  read_list(fields.warps_per_cta, blocking.warps_per_cta);
  read_list(fields.order, blocking.order);
  return blocking;
}

void blocking_spread_threads(Blocking *blocking, const Shape *part, int num_warps) {
  int lanes = WARP_SIZE, warps = num_warps;
  for (int i = 0; i < blocking->rank; i++) {
    int dim = blocking->order[i];
    // The slowest dimension takes whatever is left, as copies if need be.
    int64_t wanted = i == blocking->rank - 1
                         ? (int64_t)lanes * warps
                         : MAX(1, part->size[dim] / blocking->size_per_thread[dim]);
    blocking->threads_per_warp[dim] = (int)MIN(wanted, lanes);
    blocking->warps_per_cta[dim] = (int)MIN(wanted / blocking->threads_per_warp[dim], warps);
    lanes /= blocking->threads_per_warp[dim];
    warps /= blocking->warps_per_cta[dim];
  }
}

Blocking unit_blocking(int rank) {
  Blocking blocking = {.rank = rank};
  for (int dim = 0; dim < rank; dim++) {
    blocking.size_per_thread[dim] = blocking.threads_per_warp[dim] = 1;
    blocking.warps_per_cta[dim] = 1;
    blocking.order[dim] = rank - 1 - dim;
  }
  return blocking;
}

static Attr linear_encoding(Context context, const Layout *layout) {
  Attr axes[AXIS_COUNT];
  for (Axis axis = 0; axis < AXIS_COUNT; axis++) {
    Attr bases[MAX_BASES];
    for (int i = 0; i < layout->axis[axis].count; i++) {
      int coordinates[MAX_RANK];
      for (int dim = 0; dim < layout->rank; dim++)
        coordinates[dim] = layout_coordinate(layout, layout->axis[axis].at[i], dim);
      bases[i] = int_list(context, coordinates, layout->rank);
    }
    axes[axis] = attr_array(context, bases, layout->axis[axis].count);
  }
  Encoding fields = {ENCODING_LINEAR, .registers = axes[AXIS_REGISTER], .lanes = axes[AXIS_LANE],
                     .warps = axes[AXIS_WARP], .blocks = axes[AXIS_BLOCK]};
  return encoding_create(context, &fields);
}

Attr default_encoding(Context context, const Shape *shape, Team team) {
  if (shape->rank == 0) {
    Layout uniform = layout_uniform(team);
    return linear_encoding(context, &uniform);
  }
  Blocking blocking = unit_blocking(shape->rank);
  Shape part = *shape;
  blocking.cuts = default_cuts(&part, team);
  blocking_spread_threads(&blocking, &part, team.warps);
  return blocked_encoding(context, &blocking);
}

Attr slice_encoding(Attr parent, int dim) {
  Encoding fields = {ENCODING_SLICE, parent, .dim = dim};
  return encoding_create(mlirAttributeGetContext(parent), &fields);
}

Attr mma_encoding(Context context, const MmaTiling *tiling) {
  const MultiplyRow *row = tiling->row;
  const int tile[] = {1, 16, row_extent(row, DIM_N)}, group_tile[] = {16, tiling->columns, row->k};
  Attr shape = row->unit == UNIT_WARP_GROUP
                   ? int_list(context, group_tile, COUNT_OF(group_tile))
                   : int_list(context, tile + COUNT_OF(tile) - tiling->rank, tiling->rank);
  Encoding fields = {ENCODING_MMA,
                     .version = row->unit,
                     .minor_version = tiling->interleaved,
                     .warps_per_cta = int_list(context, tiling->warps, tiling->rank),
                     .instr_shape = shape,
                     .blocks = cuts_attr(context, &tiling->cuts, tiling->rank)};
  return encoding_create(context, &fields);
}

Attr dot_operand_encoding(Attr parent, int operand, int k_width) {
  Encoding fields = {ENCODING_DOT_OPERAND, parent, .operand = operand, .k_width = k_width};
  return encoding_create(mlirAttributeGetContext(parent), &fields);
}

Attr swizzled_encoding(Context context, int rank, const Swizzle *swizzle) {
  Attr blocks = cuts_attr(context, &swizzle->cuts, rank);
  if (swizzle->panel) {
    Encoding fields = {ENCODING_NVMMA_SHARED,
                       .swizzle_bytes = swizzle_bytes(swizzle),
                       .element_bits = 8 * MAX_VECTOR_BYTES / swizzle->vec,
                       .rank = rank,
                       .transposed = swizzle->order[0] != rank - 1,
                       .fp4_padded = swizzle->is_padded,
                       .blocks = blocks};
    return encoding_create(context, &fields);
  }
  Encoding fields = {ENCODING_SWIZZLED_SHARED,
                     .order = int_list(context, swizzle->order, rank),
                     .vec = swizzle->vec,
                     .per_phase = swizzle->per_phase,
                     .max_phase = swizzle->max_phase,
                     .blocks = blocks};
  return encoding_create(context, &fields);
}

static Swizzle swizzle_within_part(Attr swizzled) {
  Encoding fields = encoding_fields(swizzled);
  if (fields.kind == ENCODING_NVMMA_SHARED)
    return panel_swizzle((int)fields.rank, fields.transposed, (int)fields.element_bits / 8,
                         (int)fields.swizzle_bytes);
  Swizzle swizzle = {MAX(1, (int)fields.vec), MAX(1, (int)fields.per_phase),
                     MAX(1, (int)fields.max_phase)};
  for (int dim = 0, rank = encoding_rank(swizzled); dim < rank; dim++)
    swizzle.order[dim] = rank - 1 - dim;
  read_list(fields.order, swizzle.order);
  return swizzle;
}

Swizzle swizzle_of(Attr swizzled) {
  Swizzle swizzle = swizzle_within_part(swizzled);
  swizzle.is_padded = encoding_fields(swizzled).fp4_padded;
  if (!exists(encoding_fields(swizzled).offsets)) swizzle.cuts = cuts_of(swizzled);
  return swizzle;
}

// The only blocking that could match: dimensions in the order that threads first reach them, with
// a bit that makes copies counted on the dimension before it.
static Blocking guess_blocking(const Layout *layout) {
  Blocking blocking = unit_blocking(layout->rank);
  blocking.cuts = layout_cuts(layout);
  Bases threads = layout_threads(layout);
  bool ordered[MAX_RANK] = {0};
  int count = 0, dim = layout->rank - 1;
  for (int i = 0; i < threads.count - layout->blocks.count; i++) {
    if (threads.at[i]) dim = layout_dim_of(layout, threads.at[i]);
    (i < LANE_BITS ? blocking.threads_per_warp : blocking.warps_per_cta)[dim] *= 2;
    if (!ordered[dim]) blocking.order[count++] = dim;
    ordered[dim] = true;
  }
  for (dim = layout->rank - 1; dim >= 0; dim--) {
    blocking.size_per_thread[dim] = layout_run_length(layout, dim);
    if (!ordered[dim]) blocking.order[count++] = dim;
  }
  return blocking;
}

Attr encoding_from_layout(Context context, const Layout *layout) {
  if (layout->rank > 0) {
    Blocking blocking = guess_blocking(layout);
    Attr blocked = blocked_encoding(context, &blocking);
    Shape shape = layout_shape(layout);
    Layout meaning = encoding_layout(blocked, &shape);
    if (layout_same_threads(&meaning, layout)) return blocked;
  }
  return linear_encoding(context, layout);
}
