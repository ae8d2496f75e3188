// An instruction fits when the bits that it walks through in memory are the layout's, and no other
// bit of the layout disturbs its alignment. Bank conflicts are a difference of ranks: the lanes
// that are served together reach more distinct words than distinct banks.
#include "gpu/shared_access.h"

#include "utils/bits.h"

enum { UNIT_BYTES = 2, MATRIX_ROW_BYTES = 16, MATRIX_COUNT_BITS = 2 };

void shared_add_gap(SharedLayout *shared, uint32_t interval_bytes, uint32_t bytes) {
  int bit = floor_log2(interval_bytes);
  shared->gaps.count = MAX(shared->gaps.count, bit + 1);
  shared->gaps.at[bit] += bytes;
  shared->view_bits |= MIN(interval_bytes, bytes) % MAX_VECTOR_BYTES;
}

int64_t shared_past_gaps(const SharedLayout *shared, int64_t offset) {
  int64_t skipped = 0;
  for (int bit = 0; bit < shared->gaps.count; bit++)
    skipped += (offset >> bit) * shared->gaps.at[bit];
  return offset + skipped;
}

void shared_follow_blocks(SharedLayout *shared, const Layout *layout) {
  shared->ranks.count = MAX_BASES;
  for (int bit = 0; bit < MAX_BASES; bit++)
    shared->ranks.at[bit] = bases_invert(&layout->blocks, 1U << bit);
}

uint32_t shared_copying_ranks(const SharedLayout *shared, int blocks) {
  return (uint32_t)(blocks - 1) & ~bases_mask(&shared->ranks);
}

uint32_t shared_spread_ranks(const SharedLayout *shared, const Layout *layout) {
  return bases_invert(&layout->blocks, UINT32_MAX) & ~bases_mask(&shared->ranks);
}

bool shared_is_at_hand(const SharedLayout *shared, const Layout *layout) {
  uint32_t split = bases_mask(&shared->ranks);
  for (int bit = 0; bit < shared->ranks.count; bit++)
    if (shared->ranks.at[bit] != (bases_invert(&layout->blocks, 1U << bit) & split)) return false;
  return true;
}

Swizzle panel_swizzle(int rank, bool transposed, int element_bytes, int bytes) {
  Swizzle swizzle = {MAX_VECTOR_BYTES / element_bytes, 1, 1, .panel = MAX_BOX_EXTENT};
  for (int i = 0; i < rank; i++) swizzle.order[i] = (rank - 1 - i + transposed) % rank;
  if (!bytes) return swizzle;
  swizzle.per_phase = BANK_ROW_BYTES / bytes;
  swizzle.max_phase = bytes / MAX_VECTOR_BYTES;
  swizzle.panel = bytes / element_bytes;
  return swizzle;
}

int widest_swizzle_bytes(int64_t row_bytes) {
  return row_bytes > MAX_VECTOR_BYTES ? (int)MIN(row_bytes, BANK_ROW_BYTES) : 0;
}

int swizzle_bytes(const Swizzle *swizzle) {
  return swizzle->max_phase > 1 ? swizzle->max_phase * MAX_VECTOR_BYTES : 0;
}

// The hardware takes the phase from the address, whichever dimension gave that. Boxes follow
// each other along the outermost dimension first, as Triton's do.
static SharedLayout lay_out_boxes(const Shape *shape, int element_bytes, const Swizzle *swizzle) {
  Layout tensor = layout_empty(shape);
  SharedLayout shared = {.offsets.count = layout_dim_shift(&tensor, -1),
                         .element_bytes = element_bytes};
  int64_t step = 1;
  for (int across_boxes = 0; across_boxes < 2; across_boxes++)
    for (int i = 0; i < shape->rank; i++)
      for (int dim = swizzle->order[across_boxes ? shape->rank - 1 - i : i], bit = 0;
           bit < tensor.dim_bits[dim]; bit++) {
        int box = dim == swizzle->order[0] ? swizzle->panel : MAX_BOX_EXTENT;
        if ((1 << bit >= box) != across_boxes) continue;
        int64_t phase = step / swizzle->panel / swizzle->per_phase % swizzle->max_phase;
        shared.offsets.at[layout_dim_shift(&tensor, dim) + bit] =
            (uint32_t)((step | phase * swizzle->vec) * element_bytes);
        step *= 2;
      }
  return shared;
}

SharedLayout shared_layout_swizzled(const Shape *shape, int element_bytes, const Swizzle *swizzle) {
  if (swizzle->panel) return lay_out_boxes(shape, element_bytes, swizzle);
  Layout tensor = layout_empty(shape);
  SharedLayout shared = {.offsets.count = layout_dim_shift(&tensor, -1),
                         .element_bytes = element_bytes};
  int64_t step = 1;
  for (int i = 0; i < shape->rank; i++) {
    int dim = swizzle->order[i];
    for (int bit = 0; bit < tensor.dim_bits[dim]; bit++, step *= 2) {
      int64_t phase = i == 1 ? (1 << bit) / swizzle->per_phase % swizzle->max_phase : 0;
      int64_t offset = step | phase * swizzle->vec % shape->size[swizzle->order[0]];
      shared.offsets.at[layout_dim_shift(&tensor, dim) + bit] = (uint32_t)(offset * element_bytes);
    }
  }
  return shared;
}

static uint32_t offset_of(const SharedLayout *shared, uint32_t element) {
  return bases_apply(&shared->offsets, element);
}

// The register bits that walk through the first `bytes` bytes, as far as there are any.
static Bases contiguous_registers(const Layout *layout, const SharedLayout *shared, int bytes) {
  Bases offsets = bases_compose(&shared->offsets, &layout->registers), run = {0};
  for (int offset = shared->element_bytes; offset < bytes; offset *= 2) {
    int found = bases_find(&offsets, (uint32_t)offset);
    if (found < 0) break;
    bases_push(&run, layout->registers.at[found]);
  }
  return run;
}

// The largest power of two that divides the offset of every element without the `walked` bits.
static int alignment_apart_from(const Layout *layout, const SharedLayout *shared, uint32_t walked) {
  uint32_t offset_bits = shared->view_bits | MAX_VECTOR_BYTES;
  for (Axis axis = 0; axis < AXIS_COUNT; axis++)
    FOR_EACH (basis, layout->axis[axis]) offset_bits |= offset_of(shared, *basis & ~walked);
  return 1 << trailing_zeros(offset_bits);
}

// Gaps count as if they were XORed in, which is exact unless their sums carry.
static int bank_conflicts(const SharedLayout *shared, const Bases *addresses, int lane_bits) {
  Bases words = bases_slice(addresses, 0, lane_bits), banks = words;
  for (int i = 0; i < words.count; i++) {
    words.at[i] /= BANK_BYTES;
    banks.at[i] = (uint32_t)(shared_past_gaps(shared, banks.at[i]) % BANK_ROW_BYTES / BANK_BYTES);
  }
  return 1 << MAX(0, bases_rank(&words) - bases_rank(&banks));
}

// `lane_bytes` is the length of the run at each address that a lane supplies.
static void set_cost(SharedAccess *access, const Layout *layout, const SharedLayout *shared,
                     int lane_bytes, int passes) {
  int lanes_per_pass = MIN(WARP_SIZE, BANK_ROW_BYTES / lane_bytes);
  access->outer = bases_within(&layout->registers, ~bases_mask(&access->inner));
  access->conflicts =
      bank_conflicts(shared, &access->addresses, floor_log2((uint64_t)lanes_per_pass));
  access->cost = (int64_t)(1 + passes * access->conflicts) << access->outer.count;
}

static SharedAccess plan_vectors(const Layout *layout, const SharedLayout *shared) {
  SharedAccess access = {ACCESS_VECTOR, contiguous_registers(layout, shared, MAX_VECTOR_BYTES)};
  while (access.inner.count && alignment_apart_from(layout, shared, bases_mask(&access.inner)) <
                                   shared->element_bytes << access.inner.count)
    access.inner.at[--access.inner.count] = 0;
  Bases threads = layout_threads(layout);
  access.addresses = bases_compose(&shared->offsets, &threads);
  int bytes = shared->element_bytes << access.inner.count;
  set_cost(&access, layout, shared, bytes, MAX(1, bytes / BANK_BYTES));
  return access;
}

// Of an 8x8 matrix of 16-bit units, a lane gets two that are adjacent in row lane / 4; transposed,
// in column lane / 4, where the register bit `pair` tells the two apart. Up to four matrices go at
// once, and lane i supplies the address of row i.
static bool plan_matrices(const Layout *layout, const SharedLayout *shared, uint32_t pair,
                          SharedAccess *access) {
  const Bases *lanes = &layout->lanes;
  *access = (SharedAccess){pair ? ACCESS_MATRIX_TRANSPOSED : ACCESS_MATRIX,
                           contiguous_registers(layout, shared, pair ? UNIT_BYTES : BANK_BYTES)};
  if (pair & bases_mask(&access->inner)) return false;
  Bases columns = access->inner, rows = {0};
  if (pair) {
    bases_push(&access->inner, pair);
    bases_push(&rows, pair);
  }
  for (int lane = 0; lane < LANE_BITS; lane++)
    bases_push((lane < 2) == !pair ? &columns : &rows, lanes->at[lane]);
  if (shared->element_bytes << access->inner.count != BANK_BYTES ||
      shared->element_bytes << columns.count != MATRIX_ROW_BYTES ||
      alignment_apart_from(layout, shared, bases_mask(&columns)) < MATRIX_ROW_BYTES)
    return false;
  for (int i = 0; i < columns.count; i++)
    if (offset_of(shared, columns.at[i]) != (uint32_t)shared->element_bytes << i) return false;

  Bases others = bases_within(&layout->registers, ~bases_mask(&access->inner));
  for (int i = 0; i < MATRIX_COUNT_BITS; i++) {
    bases_push(&rows, i < others.count ? others.at[i] : 0);
    if (i < others.count) bases_push(&access->inner, others.at[i]);
  }
  Bases warps = layout_team_warps(layout);
  FOR_EACH (basis, warps) bases_push(&rows, *basis);
  access->addresses = bases_compose(&shared->offsets, &rows);
  set_cost(access, layout, shared, MATRIX_ROW_BYTES, 1 << MIN(others.count, MATRIX_COUNT_BITS));
  return true;
}

SharedAccess plan_shared_access(const Layout *layout, const SharedLayout *shared, bool matrices) {
  SharedAccess best = plan_vectors(layout, shared), candidate;
  const uint32_t pairs[] = {0, layout->registers.at[0], layout->registers.at[1]};
  for (int i = 0; matrices && i < COUNT_OF(pairs); i++)
    if (plan_matrices(layout, shared, pairs[i], &candidate) && candidate.cost < best.cost)
      best = candidate;
  return best;
}

typedef struct SwizzleSearch {
  const Layout *writer, *reader;
  const Target *target;
  int element_bytes;
  bool copied;
  Swizzle best;
  int64_t best_cost;
} SwizzleSearch;

// Returns the cost without its bank conflicts.
static int64_t try_swizzle(SwizzleSearch *search, const Swizzle *swizzle) {
  Shape shape = layout_shape(search->writer);
  SharedLayout shared = shared_layout_swizzled(&shape, search->element_bytes, swizzle);
  bool stmatrix = !search->copied && target_has(search->target, FEATURE_STMATRIX);
  SharedAccess store = plan_shared_access(search->writer, &shared, stmatrix);
  SharedAccess load =
      plan_shared_access(search->reader, &shared, target_has(search->target, FEATURE_LDMATRIX));
  if (store.cost + load.cost < search->best_cost) {
    search->best = *swizzle;
    search->best_cost = store.cost + load.cost;
  }
  return store.cost / store.conflicts + load.cost / load.conflicts;
}

// A swizzle can only remove conflicts, which bounds what this order can gain.
static void try_order(SwizzleSearch *search, int columns, int rows) {
  Swizzle swizzle = {1, 1, 1, {columns, rows}};
  for (int dim = search->writer->rank - 1, next = 2; dim >= 0; dim--)
    if (dim != columns && dim != rows) swizzle.order[next++] = dim;
  int64_t bound = try_swizzle(search, &swizzle);

  int widest = MAX_VECTOR_BYTES / search->element_bytes;
  int narrowest = search->copied ? MIN(widest, layout_run_length(search->writer, columns)) : 1;
  int span = MIN(1 << search->writer->dim_bits[columns], BANK_ROW_BYTES / search->element_bytes);
  for (swizzle.vec = narrowest; swizzle.vec < span; swizzle.vec *= 2)
    for (swizzle.per_phase = 1; swizzle.per_phase <= MAX_VECTOR_BYTES; swizzle.per_phase *= 2) {
      swizzle.max_phase = span / swizzle.vec;
      if (search->best_cost > bound) try_swizzle(search, &swizzle);
    }
}

Swizzle choose_swizzle(const Layout *writer, const Layout *reader, int element_bytes,
                       int copied_dim, const Target *target) {
  SwizzleSearch search = {writer,          reader,         target,   element_bytes,
                          copied_dim >= 0, {1, 1, 1, {0}}, INT64_MAX};
  for (int columns = writer->rank - 1; columns >= 0; columns--)
    for (int rows = writer->rank - 1; rows >= 0; rows--)
      if (rows != columns && (copied_dim < 0 || columns == copied_dim))
        try_order(&search, columns, rows);
  return search.best;
}
