// Checks the fields of each layout attribute, and that a type's layout suits it.
#include "dialects/ttg/encoding.h"

#include "utils/bits.h"

#include <string.h>

enum {
  // An attribute is checked as it is parsed, before upgrade_cluster_layouts sees it.
  MAX_WARPS = MAX_THREADS_PER_BLOCK / WARP_SIZE * MAX_CLUSTER_BLOCKS,
  MAX_LANE_BITS = 6,
  MAX_EXTENT = 1 << MAX_TENSOR_BITS
};

static bool is_extent(int64_t number) { return is_power_of_two(number) && number <= MAX_EXTENT; }

// The product of a list of powers of two, capped at twice MAX_EXTENT; 0 for any other list.
static int64_t product_of(Attr list) {
  int64_t product = 1;
  for (int i = 0; i < attr_length(list); i++) {
    int64_t extent = attr_int_item(list, i);
    product = is_extent(extent) ? MIN(product * extent, 2 * (int64_t)MAX_EXTENT) : 0;
  }
  return product;
}

static const char *order_problem(Attr order) {
  const char *problem = "order must list each of 1 to 24 dimensions once";
  int rank = attr_length(order);
  if (rank < 1 || rank > MAX_RANK) return problem;
  uint64_t seen = 0;
  for (int i = 0; i < rank; i++) {
    int64_t dim = attr_int_or(attr_item(order, i), -1);
    if (dim >= 0 && dim < rank) seen |= 1ULL << dim;
  }
  return seen == low_mask(rank) ? NULL : problem;
}

static const char *warps_problem(Attr warps) {
  int64_t count = product_of(warps);
  return count && count <= MAX_WARPS ? NULL
                                     : "warpsPerCTA must be powers of two, at most 512 in all";
}

static const char *blocked_problem(const Encoding *blocked) {
  int rank = attr_length(blocked->order);
  if (attr_length(blocked->size_per_thread) != rank ||
      attr_length(blocked->threads_per_warp) != rank || attr_length(blocked->warps_per_cta) != rank)
    return "sizePerThread, threadsPerWarp, warpsPerCTA and order must have the same length";
  if (!product_of(blocked->size_per_thread)) return "sizePerThread must be powers of two";
  if (!product_of(blocked->threads_per_warp)) return "threadsPerWarp must be powers of two";
  const char *problem = warps_problem(blocked->warps_per_cta);
  return problem ? problem : order_problem(blocked->order);
}

static const char *slice_problem(const Encoding *slice) {
  if (!is_register_encoding(slice->parent)) return "a slice's parent must be a register layout";
  if (encoding_rank(slice->parent) < 2) return "a slice's parent must have at least 2 dimensions";
  if (slice->dim < 0 || slice->dim >= encoding_rank(slice->parent))
    return "dim must be a dimension of the parent layout";
  return NULL;
}

static bool is_instruction_shape(const Encoding *mma, int rank) {
  Attr shape = mma->instr_shape;
  if (!product_of(shape)) return false;
  if (mma->version == 3)
    return attr_length(shape) == 3 && attr_int_item(shape, 0) == 16 && attr_int_item(shape, 1) >= 8;
  if (attr_length(shape) != rank || (rank == 3 && attr_int_item(shape, 0) != 1)) return false;
  int64_t m = attr_int_item(shape, rank - 2), n = attr_int_item(shape, rank - 1);
  return mma->version == 1 ? m == 16 && n == 16 : (m == 16 || m == 8) && n == 8;
}

static const char *mma_support_problem(const Encoding *mma) {
  int rank = attr_length(mma->warps_per_cta);
  if (mma->version < 1 || mma->version > 3) return "versionMajor must be 1, 2 or 3";
  if (rank != 2 && rank != 3) return "an mma layout has 2 dimensions, or 3 with a batch";
  if (!is_instruction_shape(mma, rank))
    return "instrShape must be [16, 16] for version 1, [16, 8] or [8, 8] for version 2 (after a 1 "
           "with a batch), and [16, N, K] for version 3";
  return NULL;
}

static const char *dot_operand_problem(const Encoding *operand) {
  if (operand->operand != 0 && operand->operand != 1) return "opIdx must be 0 or 1";
  EncodingKind parent = encoding_kind(operand->parent);
  if (parent == ENCODING_MMA)
    return is_extent(operand->k_width) ? NULL : "kWidth must be a power of two under an mma parent";
  if (parent != ENCODING_BLOCKED || encoding_rank(operand->parent) < 2)
    return "a dot operand's parent must be a blocked or mma layout of at least 2 dimensions";
  return operand->k_width ? "there is no kWidth under a blocked parent" : NULL;
}

// `used` gathers each dimension's bits, as no two bases may share one.
static const char *basis_problem(Attr basis, int rank, int64_t *used) {
  if (rank > MAX_RANK || attr_length(basis) != rank)
    return "all bases must have the same number of coordinates, at most 24";
  int moves = 0;
  for (int dim = 0; dim < rank; dim++) {
    int64_t step = attr_int_or(attr_item(basis, dim), -1);
    if (step == 0) continue;
    if (!is_extent(step) || ++moves > 1)
      return "a basis must be zero, or a power of two along one dimension";
    if (used[dim] & step) return "two bases are the same";
    used[dim] |= step;
  }
  return NULL;
}

// `may_repeat` lets a basis stand twice, which Triton admits but gives no meaning.
static const char *linear_problem(const Encoding *linear, bool may_repeat) {
  if (attr_length(linear->lanes) > MAX_LANE_BITS ||
      attr_length(linear->warps) > floor_log2(MAX_WARPS))
    return "a linear layout has at most 6 lane bases and 9 warp bases";
  const Attr axes[] = {linear->registers, linear->lanes, linear->warps, linear->blocks};
  int rank = rank_of_fields(linear);
  int64_t used[MAX_RANK] = {0};
  for (int axis = 0; axis < COUNT_OF(axes); axis++)
    for (int i = 0; i < attr_length(axes[axis]); i++) {
      if (may_repeat) memset(used, 0, sizeof used);
      const char *problem = basis_problem(attr_item(axes[axis], i), rank, used);
      if (problem) return problem;
    }
  return NULL;
}

static const char *swizzle_support_problem(const Encoding *swizzled) {
  if (!is_extent(swizzled->vec) || !is_extent(swizzled->per_phase) ||
      !is_extent(swizzled->max_phase))
    return "vec, perPhase and maxPhase must be powers of two";
  return NULL;
}

static const char *nvmma_support_problem(const Encoding *nvmma) {
  int64_t bytes = nvmma->swizzle_bytes, bits = nvmma->element_bits;
  if (bytes != 0 && bytes != 32 && bytes != 64 && bytes != 128)
    return "swizzlingByteWidth must be 0, 32, 64 or 128";
  if (!is_power_of_two(bits) || bits < 8 || bits > 64)
    return "elementBitWidth must be 8, 16, 32 or 64";
  return NULL;
}

static const char *offsets_problem(Attr offsets) {
  int rank = attr_length(attr_item(offsets, 0));
  bool valid = rank >= 1 && rank <= MAX_RANK && attr_length(offsets) <= MAX_TENSOR_BITS;
  for (int i = 0; valid && i < attr_length(offsets); i++) {
    Attr basis = attr_item(offsets, i);
    valid = attr_length(basis) == rank;
    for (int dim = 0; dim < rank; dim++) valid &= attr_int_or(attr_item(basis, dim), -1) >= 0;
  }
  return valid ? NULL : "offset must list from 1 to 24 bases with the same number of coordinates";
}

static bool repeats_interval(Attr gaps) {
  int64_t seen = 0;
  for (int i = 0; i < attr_length(gaps); i++) {
    int64_t interval = attr_int_item(attr_item(gaps, i), 0);
    if (seen & interval) return true;
    seen |= interval;
  }
  return false;
}

// The elements are permuted, never swizzled.
static const char *padded_bases_problem(const Encoding *padded) {
  const char *problem = offsets_problem(padded->offsets);
  int64_t used[MAX_RANK] = {0};
  for (int i = 0; !problem && i < attr_length(padded->offsets); i++)
    problem = basis_problem(attr_item(padded->offsets, i), rank_of_fields(padded), used);
  return problem;
}

static const char *padded_problem(const Encoding *padded) {
  for (int i = 0; i < attr_length(padded->gaps); i++)
    if (!product_of(attr_item(padded->gaps, i)))
      return "intervals and paddings must be powers of two";
  if (repeats_interval(padded->gaps)) return "two gaps have the same interval";
  if (exists(padded->offsets) && !exists(padded->order)) return padded_bases_problem(padded);
  if (exists(padded->offsets) || !product_of(padded->shape) ||
      attr_length(padded->shape) != attr_length(padded->order))
    return "a padded layout needs either offset, or an order and a shape of powers of two";
  return order_problem(padded->order);
}

static const char *blocks_problem(const Encoding *fields) {
  if (attr_length(fields->blocks) > MAX_CLUSTER_BITS) return "a cluster has at most 16 blocks";
  int64_t used[MAX_RANK] = {0};
  for (int i = 0; i < attr_length(fields->blocks); i++) {
    const char *problem = basis_problem(attr_item(fields->blocks, i), rank_of_fields(fields), used);
    if (problem) return problem;
  }
  return NULL;
}

static const char *own_problem(const Encoding *fields) {
  switch (fields->kind) {
  case ENCODING_BLOCKED: return blocked_problem(fields);
  case ENCODING_SLICE: return slice_problem(fields);
  case ENCODING_MMA: return warps_problem(fields->warps_per_cta);
  case ENCODING_DOT_OPERAND: return dot_operand_problem(fields);
  case ENCODING_LINEAR: return linear_problem(fields, true);
  case ENCODING_SWIZZLED_SHARED: return order_problem(fields->order);
  case ENCODING_NVMMA_SHARED:
    return fields->rank >= 1 && fields->rank <= MAX_RANK ? NULL : "rank must be from 1 to 24";
  case ENCODING_SHARED_LINEAR:
    return is_extent(fields->alignment) ? offsets_problem(fields->offsets)
                                        : "alignment must be a power of two";
  case ENCODING_PADDED_SHARED: return padded_problem(fields);
  default: return NULL;
  }
}

const char *encoding_problem(const Encoding *fields) {
  const char *problem = own_problem(fields);
  return problem ? problem : blocks_problem(fields);
}

const char *encoding_support_problem(Attr encoding) {
  Encoding fields = encoding_fields(encoding);
  switch (fields.kind) {
  case ENCODING_SLICE:
  case ENCODING_DOT_OPERAND: return encoding_support_problem(fields.parent);
  case ENCODING_MMA: return mma_support_problem(&fields);
  case ENCODING_LINEAR: return linear_problem(&fields, false);
  case ENCODING_SWIZZLED_SHARED: return swizzle_support_problem(&fields);
  case ENCODING_NVMMA_SHARED: return nvmma_support_problem(&fields);
  default: return NULL;
  }
}

static int lanes_of(Attr encoding) {
  Encoding fields = encoding_fields(encoding);
  if (exists(fields.parent)) return lanes_of(fields.parent);
  if (fields.kind == ENCODING_LINEAR) return 1 << attr_length(fields.lanes);
  return fields.kind == ENCODING_MMA ? WARP_SIZE : (int)product_of(fields.threads_per_warp);
}

bool tensor_encoding_check(Attr encoding, int rank, Team team, int warp_size, Loc loc) {
  if (!is_register_encoding(encoding))
    return loc_error(loc, "a tensor's layout must be blocked, slice, nvidia_mma, dot_op or linear");
  if (encoding_rank(encoding) != rank)
    return loc_error(loc, "a layout of rank %d is on a tensor of rank %d", encoding_rank(encoding),
                     rank);
  if (lanes_of(encoding) != warp_size)
    return loc_error(loc, "a layout has %d threads in a warp, and a warp has %d",
                     lanes_of(encoding), warp_size);
  Team own = encoding_team(encoding);
  if (team.warps && own.warps != team.warps)
    return loc_error(loc, "a layout for %d warps is in a module of %d warps", own.warps,
                     team.warps);
  if (team.warps && own.blocks != team.blocks)
    return loc_error(
        loc, "a layout's CGALayout or block bases are for num-ctas = %d, and the module's is %d",
        own.blocks, team.blocks);
  return true;
}

bool shared_encoding_check(Attr encoding, int rank, Loc loc) {
  EncodingKind kind = encoding_kind(encoding);
  if (kind < ENCODING_SWIZZLED_SHARED || kind > ENCODING_PADDED_SHARED)
    return loc_error(loc, "a shared buffer's layout must be swizzled_shared, nvmma_shared, "
                          "shared_linear or padded_shared");
  if (encoding_rank(encoding) != rank && encoding_rank(encoding) != rank - 1)
    return loc_error(loc, "a layout of rank %d is on a buffer of rank %d", encoding_rank(encoding),
                     rank);
  return true;
}
