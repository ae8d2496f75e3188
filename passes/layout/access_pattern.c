#include "passes/layout/access_pattern.h"

#include "analysis/async_copy.h"
#include "analysis/fact_rules.h"
#include "dialects/ttg/buffer_layout.h"
#include "utils/bits.h"

enum { SECTOR_BYTES = 32, LINE_BYTES = 128 };
// TUNING: estimates of issue slots, not measured one by one.
enum { ACCESS_COST = 2, STORED_SECTOR_COST = 2 };
// TUNING: on an H100, of 40 library kernels whose layouts it changes, 14 are faster and one slower
// than at 1. At 4, some take 1.3 to 1.5 times as long.
enum { LOADED_LINE_COST = 2 };
// TUNING: enough to keep lanes side by side in an index_put, which is then up to 3 times as fast.
enum { ATOMIC_FACTOR = 4 };

// Lower where the addresses along `dim` lie closer: by their least distance, and then by how many
// are proved to be adjacent.
static int64_t sparseness(const Alignments *alignments, const Distances *distances, Value pointers,
                          int dim) {
  BitField field = index_field(type_of(pointers), dim);
  for (int bit = field.first; bit < field.first + field.count; bit++) {
    int64_t distance = distance_along(distances, pointers, bit);
    if (distance)
      return distance * MAX_TENSOR_BITS - floor_log2(value_contiguity(alignments, pointers, dim));
  }
  return INT64_MAX;
}

// An insertion sort, in which ties go to the later dimension.
static void order_dims(const Alignments *alignments, const Distances *distances, Value pointers,
                       int *order) {
  int64_t key[MAX_RANK];
  for (int dim = rank_of(type_of(pointers)) - 1, placed = 0; dim >= 0; dim--, placed++) {
    key[dim] = sparseness(alignments, distances, pointers, dim);
    int at = placed;
    for (; at > 0 && key[order[at - 1]] > key[dim]; at--) order[at] = order[at - 1];
    order[at] = dim;
  }
}

// A dot's tiles are likely to come by cp.async, which does not keep them there either.
static bool skips_cache(Op load) {
  return tt_load_cache(load) == CACHE_MODIFIER_CG || tt_load_cache(load) == CACHE_MODIFIER_CV ||
         tt_load_is_volatile(load) || feeds_dot_in_loop(load);
}

// TUNING: in elements. On an H100, scans down one of three channels took 3 times as long for a
// layout that was as good as any if their stride had been 16.
enum { HOPED_STEP = 4, MOST_GUESSED_STEP = 16 };

// Where even the nearest neighbours are only guessed to lie apart, it costs nothing to hope that
// they are closer. Gives what to divide their distances by.
static int64_t hoped_closeness(const Alignments *alignments, const Distances *distances,
                               Value pointers, BitField nearest) {
  if (!nearest.count || value_facts(alignments, pointers).known >> nearest.first & 1) return 1;
  int64_t step = distance_along(distances, pointers, nearest.first) / unit_step(type_of(pointers));
  return step > MOST_GUESSED_STEP ? 1 : MAX(1, step / HOPED_STEP);
}

AccessPattern access_pattern(const Alignments *alignments, const Distances *distances, Op op) {
  Value pointers = op_operand(op, 0);
  AccessPattern pattern = {
      access_run(alignments, op, pointers, access_mask(op)),
      longest_run(alignments, pointers, NO_VALUE), .is_load = op_kind(op) == OP_TT_LOAD,
      .is_atomic = op_kind(op) == OP_TT_ATOMIC_RMW || op_kind(op) == OP_TT_ATOMIC_CAS};
  if (pattern.is_load) {
    pattern.repeated = repeated_bits(alignments, op);
    pattern.skips_cache = skips_cache(op);
  }
  order_dims(alignments, distances, pointers, pattern.order);
  if (!rank_of(type_of(pointers))) return pattern;
  BitField nearest = index_field(type_of(pointers), pattern.order[0]);
  int64_t closeness = hoped_closeness(alignments, distances, pointers, nearest);
  for (int bit = 0; 1LL << bit < element_count(type_of(pointers)); bit++) {
    int64_t distance = distance_along(distances, pointers, bit);
    if (bit >= nearest.first && bit < nearest.first + nearest.count) distance /= closeness;
    pattern.leaving_sector |= (uint32_t)(distance >= SECTOR_BYTES) << bit;
    pattern.leaving_line |= (uint32_t)(distance >= LINE_BYTES) << bit;
  }
  return pattern;
}

static int64_t instructions(const AccessPattern *pattern, const Bases *run, const Layout *layout) {
  return combinations(bases_mask(&layout->registers) & ~pattern->repeated) >>
         run_in_layout(run, layout).count;
}

// Where only the mask splits a vector, the pieces are taken to travel together.
static int64_t store_cost(const AccessPattern *pattern, const Layout *layout) {
  uint32_t lanes = bases_mask(&layout->lanes);
  int64_t sectors = combinations(lanes & pattern->leaving_sector);
  // A sector that warps fill in turns reaches the L2 cache in pieces.
  if (bases_mask(&layout->warps) & ~pattern->leaving_sector) sectors *= 2;
  return instructions(pattern, &pattern->run, layout) * ACCESS_COST +
         instructions(pattern, &pattern->unmasked_run, layout) *
             (combinations(lanes & pattern->leaving_line) + STORED_SECTOR_COST * sectors);
}

// The cache keeps what a load brought for the next one, which fills the gaps between lanes.
static int64_t lines_per_load(const AccessPattern *pattern, const Layout *layout) {
  int64_t lines = combinations(bases_mask(&layout->lanes) & pattern->leaving_line);
  if (layout->rank == 0 || pattern->skips_cache) return lines;
  int dim = pattern->order[0], shift = layout_dim_shift(layout, dim);
  if (!(layout->lanes.at[0] & layout_dim_mask(layout, dim)) || pattern->leaving_sector >> shift & 1)
    return lines;
  Bases run = run_in_layout(&pattern->run, layout);
  uint32_t neighbours = (uint32_t)(layout_run_length(layout, dim) - 1) << shift;
  return ceil_div(lines, combinations(neighbours & ~bases_mask(&run) & ~pattern->repeated));
}

int64_t access_cost(const AccessPattern *pattern, const Layout *layout) {
  if (!pattern->is_load)
    return store_cost(pattern, layout) * (pattern->is_atomic ? ATOMIC_FACTOR : 1);
  uint32_t in_warp = bases_mask(&layout->lanes) | bases_mask(&layout->registers);
  return instructions(pattern, &pattern->run, layout) *
             (ACCESS_COST + LOADED_LINE_COST * lines_per_load(pattern, layout)) +
         combinations(in_warp & pattern->leaving_sector);
}

bool covers_whole_lines(const AccessPattern *pattern, Type tile) {
  uint32_t in_line =
      (uint32_t)(element_count(tile) - 1) & ~pattern->leaving_line & ~pattern->repeated;
  return combinations(in_line) * stored_bytes(tile) >= LINE_BYTES;
}
