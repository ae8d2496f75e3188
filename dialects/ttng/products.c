// One tcgen05.mma multiplies 64 or 128 rows by up to 256 columns over 32 bytes of K. Its types, its
// shape and the directions of its factors go into a 32-bit descriptor.
#include "dialects/ttng/products.h"

#include "dialects/tt/scaled_dot.h"
#include "dialects/ttg/block_scales.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/dot.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttng/placement.h"
#include "dialects/ttng/scales.h"
#include "dialects/ttng/tensor_memory.h"
#include "utils/bits.h"

enum { STEP_BYTES = 32, LEAST_COLUMNS = 8, MOST_COLUMNS = 256 };
// The descriptor's fields. B's follow A's.
enum { D_TYPE = 4, A_TYPE = 7, TYPE_BITS = 3, TRANSPOSES_A = 15, N = 17, IS_E8M0 = 23, M = 24 };
enum { N_UNIT = 8, M_UNIT = 16 };

bool is_tensor_product(Op op) {
  return op_kind(op) == OP_TTNG_TC_GEN5_MMA || op_kind(op) == OP_TTNG_TC_GEN5_MMA_SCALED;
}

int product_use_d_index(Op product) {
  int index = PRODUCT_D;
  while (scalar_of(operand_type(product, index)) != SCALAR_I1) index++;
  return index;
}

void empty_operand_group(Op product, int group) {
  enum { MOST_GROUPS = 10 };
  Attr before = op_attr(product, "operandSegmentSizes");
  int32_t sizes[MOST_GROUPS] = {0};
  int count = attr_length(before);
  for (int i = 0; i < count; i++)
    if (i != (group + count) % count) sizes[i] = (int32_t)attr_int_item(before, i);
  op_set_attr(product, "operandSegmentSizes", attr_i32_array(op_context(product), sizes, count));
}

// Matrices in shared memory

typedef struct Factor {
  Type buffer;
  uint32_t type_code;
  int padded_dim; // Along which 8 bytes of 4-bit numbers take 16; NO_DIM if none do.
} Factor;

static bool store_matrix(const SharedLayout *shared, const Shape *shape, int k_dim, int extent,
                         StoredMatrix *matrix) {
  Layout tensor = layout_empty(shape);
  matrix->k =
      bases_slice(&shared->offsets, layout_dim_shift(&tensor, k_dim), tensor.dim_bits[k_dim]);
  matrix->across = bases_slice(&shared->offsets, layout_dim_shift(&tensor, 1 - k_dim),
                               tensor.dim_bits[1 - k_dim]);
  return find_matrix_format(shared, shape, k_dim, extent, &matrix->format);
}

// With its padding, a 4-bit matrix lies as one of bytes does.
static void include_padding(SharedLayout *shared, Shape *shape, int dim) {
  enum { RUN_BITS = 3 };
  Layout tensor = layout_empty(shape);
  int gap = layout_dim_shift(&tensor, dim) + RUN_BITS;
  for (int bit = shared->offsets.count++; bit > gap; bit--)
    shared->offsets.at[bit] = shared->offsets.at[bit - 1];
  shared->offsets.at[gap] = 1 << RUN_BITS;
  shape->size[dim] *= 2;
}

// Whether the first `count` coordinates lie in the block itself.
static bool is_at_hand(const Bases *offsets, int64_t count) {
  for (int bit = 0; 1LL << bit < count; bit++)
    if (!offsets->at[bit]) return false;
  return true;
}

static const char *plan_shared_factor(const Factor *factor, int index, int extent, int64_t part,
                                      StoredMatrix *matrix) {
  SharedLayout shared = buffer_layout(factor->buffer);
  Shape shape = memdesc_of(factor->buffer).shape;
  if (factor->padded_dim != NO_DIM) include_padding(&shared, &shape, factor->padded_dim);
  if (!store_matrix(&shared, &shape, 1 - index, extent, matrix))
    return "a factor's rows must be as long as its swizzle is wide, or 16 bytes without one";
  if (!is_at_hand(&matrix->k, shape.size[1 - index]) || !is_at_hand(&matrix->across, part))
    return "each block of a cluster needs its factors in its own shared memory";
  return matrix->format.along_k || shared.element_bytes <= 2
             ? NULL
             : "a tf32 factor must be contiguous along K";
}

// A row of A must lie in the lane of its row of D.
static const char *left_factor_problem(Type a, Type d, const TensorProduct *plan) {
  Shape a_part = tmem_part(a), d_part = tmem_part(d);
  bool agree = a_part.size[0] == d_part.size[0] && a_part.size[1] == memdesc_of(a).shape.size[1] &&
               tmem_place(a, 0, a_part.size[1] - 1) < TMEM_LANE_STEP &&
               tmem_place(d, 0, d_part.size[1] - 1) < TMEM_LANE_STEP;
  for (int64_t row = 1; row < d_part.size[0]; row *= 2)
    agree &= tmem_place(a, row, 0) / TMEM_LANE_STEP == tmem_place(d, row, 0) / TMEM_LANE_STEP;
  if (!agree) return "a factor in tensor memory needs each row in the lane of that row's sums";
  return tmem_place(a, 0, plan->k_step - 1) == (uint32_t)(STEP_BYTES - stored_bytes(a))
             ? NULL
             : "a factor in tensor memory needs tiles of 32 bytes along K, with colStride = 1";
}

// Products

static const char *plan_shape(Type d, bool is_paired, TensorProduct *plan) {
  TmemLayout layout = tmem_layout_of(d);
  if (layout.contents != TMEM_MATRIX || layout.stride * element_bits(d) != TMEM_COLUMN_BITS)
    return "each sum needs a 32-bit column of its own";
  plan->rows = (int)layout.tile_rows;
  plan->columns = (int)MIN(MIN(layout.tile_columns, MOST_COLUMNS), tmem_part(d).size[1]);
  if (plan->columns < LEAST_COLUMNS << is_paired) return "each block needs 8 columns or more";
  if (layout.is_paired != is_paired || (is_paired && plan->columns != tmem_part(d).size[1]))
    return "sums have twoCTAs only under two_ctas, and then one tile of at most 256 columns";
  plan->descriptor |= (uint32_t)(plan->rows << is_paired) / M_UNIT << M;
  plan->descriptor |= (uint32_t)plan->columns / N_UNIT << N;
  return NULL;
}

static int steps_along(const Factor *factor, int k_dim) {
  int64_t stored = memdesc_of(factor->buffer).shape.size[k_dim];
  return (int)((stored << (factor->padded_dim == k_dim)) * stored_bytes(factor->buffer) /
               STEP_BYTES);
}

static const char *plan_factors(const Factor factors[2], Type d, bool is_paired,
                                TensorProduct *plan) {
  const char *problem = plan_shape(d, is_paired, plan);
  if (problem) return problem;
  plan->steps = steps_along(&factors[PRODUCT_A], 1);
  plan->k_step = STEP_BYTES / stored_bytes(factors[PRODUCT_A].buffer);
  if (!plan->steps) return "K must take 32 bytes or more";
  const int extents[] = {plan->rows, plan->columns >> is_paired};
  for (int i = PRODUCT_A; i <= PRODUCT_B && !problem; i++) {
    plan->descriptor |= factors[i].type_code << (A_TYPE + i * TYPE_BITS);
    if (in_tensor_memory(factors[i].buffer)) {
      problem = is_paired ? "a pair of blocks takes its factors from shared memory"
                          : left_factor_problem(factors[i].buffer, d, plan);
      continue;
    }
    int64_t part = tmem_part(d).size[i] >> (is_paired && i == PRODUCT_B);
    problem = plan_shared_factor(&factors[i], i, extents[i], part, &plan->factors[i]);
    plan->descriptor |= (uint32_t)!plan->factors[i].format.along_k << (TRANSPOSES_A + i);
  }
  return problem;
}

static uint32_t code_of(Scalar scalar) {
  return scalar == SCALAR_F32 ? 2 : scalar == SCALAR_BF16 || scalar == SCALAR_E5M2;
}

static Scalar scalar_in(Type buffer) { return scalar_of(memdesc_of(buffer).element); }

const char *plan_plain_product(Type a, Type b, Type d, bool is_paired, TensorProduct *plan) {
  int bytes = stored_bytes(a);
  *plan = (TensorProduct){bytes == 1   ? "f8f6f4"
                          : bytes == 2 ? "f16"
                                       : "tf32",
                          (uint32_t)(scalar_in(d) == SCALAR_F32) << D_TYPE};
  const Factor factors[] = {{a, code_of(scalar_in(a)), NO_DIM}, {b, code_of(scalar_in(b)), NO_DIM}};
  return plan_factors(factors, d, is_paired, plan);
}

// Dots

// The low bits of a block's rank must choose its rows, and the next ones its columns.
static bool count_parts(const Layout *sums, int64_t parts[2]) {
  Cuts cuts = layout_cuts(sums);
  int bit = 0;
  for (int dim = 0; dim < 2; dim++)
    for (parts[dim] = 1; bit < cuts.count && cuts.at[bit].dim == dim; parts[dim] *= 2)
      if (cuts.at[bit++].step != parts[dim]) return false;
  return count_ones(bases_mask(&sums->blocks)) == bit;
}

Type sums_buffer_type(Type sums) {
  if (rank_of(sums) != 2 || !is_register_encoding(encoding_of(sums))) return NO_TYPE;
  Layout held = layout_of(sums);
  Shape shape = shape_of(sums);
  int64_t parts[2];
  if (!count_parts(&held, parts)) return NO_TYPE;
  TmemLayout layout = {TMEM_MATRIX,
                       parts[0],
                       parts[1],
                       MIN(TMEM_LANES, shape.size[0] / parts[0]),
                       MIN(MOST_COLUMNS, shape.size[1] / parts[1]),
                       TMEM_COLUMN_BYTES / stored_bytes(sums)};
  if (tmem_layout_problem(&layout)) return NO_TYPE;
  Type type = tmem_buffer_type(&shape, element_type(sums), &layout, true);
  return !tmem_buffer_problem(type) && plan_tmem_access(sums, type, &(TensorAccess){0}) ? type
                                                                                        : NO_TYPE;
}

// Whether each block's part of the factor is the one that its part of the result needs.
static bool is_divided_alike(Op dot, Type buffer, int index) {
  EncodingKind kind = encoding_kind(memdesc_of(buffer).encoding);
  return (kind == ENCODING_NVMMA_SHARED || kind == ENCODING_SHARED_LINEAR) &&
         is_in_own_block(dot, buffer, index);
}

bool suits_tcgen05(Op dot, Type a, Type b, const Target *target) {
  Product product = dot_product(dot);
  const MultiplyRow *row = multiply_row(target, UNIT_BLOCK, product);
  if (!row || row->a != product.a || row->b != product.b || row->accumulator != product.accumulator)
    return false;
  Type sums = sums_buffer_type(result_type(dot, 0));
  return exists(sums) && is_divided_alike(dot, a, PRODUCT_A) &&
         is_divided_alike(dot, b, PRODUCT_B) &&
         !plan_plain_product(a, b, sums, false, &(TensorProduct){0});
}

// Scaled products

static bool is_padded(const ScaledOperand *operand) {
  return encoding_fields(memdesc_of(type_of(operand->stored)).encoding).fp4_padded;
}

// Two such factors are multiplied 64 at a time.
static bool is_dense_e2m1(const ScaledOperand *operand) {
  return operand->packed_dim == operand->k_dim && !is_padded(operand);
}

static const char *scaled_factor(const ScaledOperand *operand, bool is_dense, Factor *factor) {
  enum { DENSE_E2M1 = 1, PADDED_E2M1 = 5 };
  Scalar scalar = scaled_format_scalar(operand->format);
  *factor = (Factor){type_of(operand->stored), code_of(scalar), NO_DIM};
  if (operand->format != SCALED_FORMAT_E2M1)
    return scalar_bits(scalar) == 8 && scalar != SCALAR_OTHER
               ? NULL
               : "its factors must be e4m3, e5m2 or e2m1";
  factor->type_code = is_dense ? DENSE_E2M1 : PADDED_E2M1;
  factor->padded_dim = is_dense ? NO_DIM : operand->packed_dim;
  return is_dense || is_padded(operand)
             ? NULL
             : "an e2m1 factor needs fp4Padded, unless both are e2m1 and contiguous along K";
}

static const char *plan_scales(const Type both[2], bool is_dense, TensorProduct *plan) {
  Type scales = both[PRODUCT_A], other = both[PRODUCT_B];
  bool is_e8m0 = scalar_in(scales) == SCALAR_I8;
  plan->kind = !is_dense ? "mxf8f6f4.block_scale.scale_vec::1X"
               : is_e8m0 ? "mxf4.block_scale.scale_vec::2X"
                         : "mxf4nvf4.block_scale.scale_vec::4X";
  plan->scale_step = !is_dense ? 1 : is_e8m0 ? 2 : 4;
  plan->descriptor |= (uint32_t)is_e8m0 << IS_E8M0;
  bool suits = (is_e8m0 || (is_dense && scalar_in(scales) == SCALAR_E4M3)) &&
               scalar_in(scales) == scalar_in(other);
  for (int i = PRODUCT_A; i <= PRODUCT_B; i++) {
    if (tmem_layout_of(both[i]).contents != TMEM_SCALES) return "scales need their own layout";
    suits &= tmem_part(both[i]).size[1] == (int64_t)plan->steps * plan->scale_step;
  }
  return suits ? NULL
               : "it needs an i8 scale for each 32 elements, or an e4m3 one for each 16 of e2m1";
}

static const char *plan_scaled_product(const ScaledOperand operands[2], const Type scales[2],
                                       Type d, TensorProduct *plan) {
  bool is_dense = is_dense_e2m1(&operands[PRODUCT_A]) && is_dense_e2m1(&operands[PRODUCT_B]);
  Factor factors[2];
  *plan = (TensorProduct){0};
  const char *problem = scaled_factor(&operands[PRODUCT_A], is_dense, &factors[PRODUCT_A]);
  if (!problem) problem = scaled_factor(&operands[PRODUCT_B], is_dense, &factors[PRODUCT_B]);
  if (!problem) problem = plan_factors(factors, d, false, plan);
  if (problem) return problem;
  if (plan->rows != TMEM_LANES || scalar_in(d) != SCALAR_F32)
    return "its sums must be f32, with blockM = 128";
  for (int i = PRODUCT_A; i <= PRODUCT_B; i++)
    if (tmem_part(scales[i]).size[0] != tmem_part(d).size[i])
      return "each block of a cluster needs the scales of its own rows and columns";
  return plan_scales(scales, is_dense, plan);
}

static bool can_bring_scales(Type scales) {
  if (is_memdesc(scales)) return can_copy_scales(scales);
  return is_register_encoding(encoding_of(scales)) &&
         plan_tmem_access(scales, scales_buffer_type(scales, false), &(TensorAccess){0});
}

// Whether each block holds the scales of the rows of A, or the columns of B, that it multiplies.
static bool follows_sums(Type scales, int index, Type sums) {
  Layout result = layout_of(sums);
  if (is_memdesc(scales)) return !result.blocks.count;
  Layout given = layout_of(scales), wanted = stored_scales_layout(scales, index, sums);
  return layout_same_blocks(&given, &wanted);
}

bool suits_scaled_tcgen05(Op dot, const Value buffers[2], const Value scales[2],
                          const Target *target) {
  Type result = result_type(dot, 0), sums = sums_buffer_type(result), held[2];
  if (!block_scaled_row(dot, target) || !exists(sums)) return false;
  ScaledOperand operands[2];
  for (int i = PRODUCT_A; i <= PRODUCT_B; i++) {
    operands[i] = scaled_operand_in(dot, i, buffers[i]);
    if (operands[i].packed_dim != scaled_operand(dot, i).packed_dim ||
        !is_divided_alike(dot, type_of(buffers[i]), i) || !can_bring_scales(type_of(scales[i])) ||
        !follows_sums(type_of(scales[i]), i, result))
      return false;
    held[i] = scales_buffer_type(type_of(scales[i]), true);
  }
  return !plan_scaled_product(operands, held, sums, &(TensorProduct){0});
}

const char *plan_tensor_product(Op product, TensorProduct *plan) {
  Type d = operand_type(product, PRODUCT_D);
  if (op_kind(product) == OP_TTNG_TC_GEN5_MMA)
    return plan_plain_product(operand_type(product, PRODUCT_A), operand_type(product, PRODUCT_B), d,
                              is_paired(product), plan);
  const ScaledOperand operands[] = {scaled_operand(product, 0), scaled_operand(product, 1)};
  const Type scales[] = {type_of(operands[PRODUCT_A].scale), type_of(operands[PRODUCT_B].scale)};
  return plan_scaled_product(operands, scales, d, plan);
}

// Copies

// The source is seen as a matrix of the destination's lanes by their bytes.
const char *plan_tensor_copy(Type source, Type destination, TensorCopy *plan) {
  bool has_scales = tmem_layout_of(destination).contents == TMEM_SCALES;
  int lanes = has_scales ? WARP_SIZE : TMEM_LANES;
  *plan = has_scales ? (TensorCopy){"32x128b.warpx4", STEP_BYTES / 2}
                     : (TensorCopy){"128x256b", STEP_BYTES};
  TensorPlacement placement = tmem_placement(destination);
  SharedLayout stored = buffer_layout(source);
  SharedLayout seen = {.element_bytes = 1, stored.view_bits, .gaps = stored.gaps};
  uint32_t used = bases_mask(&placement.places) | (uint32_t)(placement.element_bytes - 1);
  plan->bytes = (int)(used % TMEM_LANE_STEP) + 1;
  if (plan->bytes < plan->step || !is_power_of_two(plan->bytes) ||
      used / TMEM_LANE_STEP != (uint32_t)lanes - 1)
    return "it needs 128 rows, and 4 scales or 32 bytes side by side in each";
  for (uint32_t place = 1; place <= used; place *= 2) {
    uint32_t element = bases_invert(&placement.places, place);
    if (place & used)
      bases_push(&seen.offsets, element ? bases_apply(&stored.offsets, element) : place);
  }
  bool is_found = bases_rank(&seen.offsets) == seen.offsets.count &&
                  store_matrix(&seen, &(Shape){2, {lanes, plan->bytes}}, 1, lanes, &plan->source);
  return is_found && plan->source.format.along_k ? NULL
                                                 : "its source must hold each lane's bytes in runs "
                                                   "of 16, eight lanes after one another";
}
