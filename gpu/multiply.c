#include "gpu/multiply.h"

// clang-format off
#define M(bit) {DIM_M, bit}
#define N(bit) {DIM_N, bit}
#define K(bit) {DIM_K, bit}
#define COPY {DIM_NONE, 0}

// The figures of the PTX ISA's "Matrix Fragments" sections. A fragment is named for its operand,
// its tile and how many consecutive K a thread holds.
static const Fragment
  //                  registers                  lanes
  c_16x8         = {{N(0), M(3)},             {N(1), N(2), M(0), M(1), M(2)}},
  c_8x8          = {{N(0)},                   {N(1), N(2), M(0), M(1), M(2)}},
  a_8x4_by_1     = {{COPY},                   {K(0), K(1), M(0), M(1), M(2)}},
  a_16x8_by_1    = {{M(3), K(2)},             {K(0), K(1), M(0), M(1), M(2)}},
  a_16x8_by_2    = {{K(0), M(3)},             {K(1), K(2), M(0), M(1), M(2)}},
  a_16x16_by_2   = {{K(0), M(3), K(3)},       {K(1), K(2), M(0), M(1), M(2)}},
  a_8x16_by_4    = {{K(0), K(1)},             {K(2), K(3), M(0), M(1), M(2)}},
  a_16x16_by_4   = {{K(0), K(1), M(3)},       {K(2), K(3), M(0), M(1), M(2)}},
  a_16x32_by_4   = {{K(0), K(1), M(3), K(4)}, {K(2), K(3), M(0), M(1), M(2)}},
  b_4x8_by_1     = {{COPY},                   {K(0), K(1), N(0), N(1), N(2)}},
  b_8x8_by_1     = {{K(2)},                   {K(0), K(1), N(0), N(1), N(2)}},
  b_8x8_by_2     = {{K(0)},                   {K(1), K(2), N(0), N(1), N(2)}},
  b_16x8_by_2    = {{K(0), K(3)},             {K(1), K(2), N(0), N(1), N(2)}},
  b_16x8_by_4    = {{K(0), K(1)},             {K(2), K(3), N(0), N(1), N(2)}},
  b_32x8_by_4    = {{K(0), K(1), K(4)},       {K(2), K(3), N(0), N(1), N(2)}},
  // Volta runs four 8x8 products at once; lanes 4 and 8 place them two by two.
  a_volta        = {{K(0), K(1)},             {M(0), M(1), M(3), COPY, M(2)}},
  b_volta        = {{K(0), K(1)},             {N(0), N(1), COPY, N(3), N(2)}},
  c_volta        = {{N(0), M(1), N(2)},       {M(0), N(1), M(3), N(3), M(2)}},
  four_of_k      = {{K(0), K(1)},             {COPY}},
  one_element    = {{COPY},                   {COPY}};

#define MMA(shape, types) "mma.sync.aligned." #shape ".row.col." #types
#define WGMMA(k, types) "wgmma.mma_async.sync.aligned.m64nN" #k "." #types
#define SCALED(shape, kind, count, types) \
  "mma.sync.aligned." #shape ".row.col.kind::" #kind ".block_scale.scale_vec::" #count ".f32." #types
#define BYTES &a_16x32_by_4, &b_32x8_by_4, &c_16x8
#define TCGEN05(kind) "tcgen05.mma.kind::" #kind, UNIT_BLOCK, FEATURE_TENSOR_MEMORY
#define TYPES_OF(a, b, accumulator) SCALAR_##a, SCALAR_##b, SCALAR_##accumulator

// Faster rows come first, and of one type the deeper.
static const MultiplyRow rows[] = {
  {SCALED(m16n8k64, mxf4nvf4, 2X, e2m1.e2m1.f32.ue8m0), UNIT_WARP, FEATURE_MMA_SCALED, TYPES_OF(E2M1, E2M1, F32), false, 64, BYTES, {SCALAR_I8, 32}},
  {SCALED(m16n8k64, mxf4nvf4, 4X, e2m1.e2m1.f32.ue4m3), UNIT_WARP, FEATURE_MMA_SCALED, TYPES_OF(E2M1, E2M1, F32), false, 64, BYTES, {SCALAR_E4M3, 16}},
  {SCALED(m16n8k32, mxf8f6f4, 1X, e4m3.e4m3.f32.ue8m0), UNIT_WARP, FEATURE_MMA_SCALED, TYPES_OF(E4M3, E4M3, F32), false, 32, BYTES, {SCALAR_I8, 32}},
  {SCALED(m16n8k32, mxf8f6f4, 1X, e4m3.e5m2.f32.ue8m0), UNIT_WARP, FEATURE_MMA_SCALED, TYPES_OF(E4M3, E5M2, F32), false, 32, BYTES, {SCALAR_I8, 32}},
  {SCALED(m16n8k32, mxf8f6f4, 1X, e5m2.e4m3.f32.ue8m0), UNIT_WARP, FEATURE_MMA_SCALED, TYPES_OF(E5M2, E4M3, F32), false, 32, BYTES, {SCALAR_I8, 32}},
  {SCALED(m16n8k32, mxf8f6f4, 1X, e5m2.e5m2.f32.ue8m0), UNIT_WARP, FEATURE_MMA_SCALED, TYPES_OF(E5M2, E5M2, F32), false, 32, BYTES, {SCALAR_I8, 32}},
  {MMA(m16n8k32, s32.s8.s8.s32),     UNIT_WARP, FEATURE_MMA_AMPERE, TYPES_OF(I8, I8, I32),     false, 32, &a_16x32_by_4, &b_32x8_by_4, &c_16x8},
  {MMA(m16n8k16, s32.s8.s8.s32),     UNIT_WARP, FEATURE_MMA_AMPERE, TYPES_OF(I8, I8, I32),     false, 16, &a_16x16_by_4, &b_16x8_by_4, &c_16x8},
  {MMA(m8n8k16, s32.s8.s8.s32),      UNIT_WARP, FEATURE_MMA_I8_8X8, TYPES_OF(I8, I8, I32),     false, 16, &a_8x16_by_4,  &b_16x8_by_4, &c_8x8},
  {MMA(m16n8k32, f32.e4m3.e4m3.f32), UNIT_WARP, FEATURE_MMA_FP8,    TYPES_OF(E4M3, E4M3, F32), false, 32, &a_16x32_by_4, &b_32x8_by_4, &c_16x8},
  {MMA(m16n8k32, f32.e4m3.e5m2.f32), UNIT_WARP, FEATURE_MMA_FP8,    TYPES_OF(E4M3, E5M2, F32), false, 32, &a_16x32_by_4, &b_32x8_by_4, &c_16x8},
  {MMA(m16n8k32, f32.e5m2.e4m3.f32), UNIT_WARP, FEATURE_MMA_FP8,    TYPES_OF(E5M2, E4M3, F32), false, 32, &a_16x32_by_4, &b_32x8_by_4, &c_16x8},
  {MMA(m16n8k32, f32.e5m2.e5m2.f32), UNIT_WARP, FEATURE_MMA_FP8,    TYPES_OF(E5M2, E5M2, F32), false, 32, &a_16x32_by_4, &b_32x8_by_4, &c_16x8},
  {MMA(m16n8k16, f32.f16.f16.f32),   UNIT_WARP, FEATURE_FP8_CVT,    TYPES_OF(E4M3, E4M3, F32), false, 32, BYTES, .widens_to_f16 = true},
  {MMA(m16n8k16, f32.f16.f16.f32),   UNIT_WARP, FEATURE_FP8_CVT,    TYPES_OF(E4M3, E5M2, F32), false, 32, BYTES, .widens_to_f16 = true},
  {MMA(m16n8k16, f32.f16.f16.f32),   UNIT_WARP, FEATURE_FP8_CVT,    TYPES_OF(E5M2, E4M3, F32), false, 32, BYTES, .widens_to_f16 = true},
  {MMA(m16n8k16, f32.f16.f16.f32),   UNIT_WARP, FEATURE_FP8_CVT,    TYPES_OF(E5M2, E5M2, F32), false, 32, BYTES, .widens_to_f16 = true},
  {MMA(m16n8k16, f16.f16.f16.f16),   UNIT_WARP, FEATURE_MMA_AMPERE, TYPES_OF(F16, F16, F16),   false, 16, &a_16x16_by_2, &b_16x8_by_2, &c_16x8},
  {MMA(m16n8k8, f16.f16.f16.f16),    UNIT_WARP, FEATURE_MMA_TURING, TYPES_OF(F16, F16, F16),   false,  8, &a_16x8_by_2,  &b_8x8_by_2,  &c_16x8},
  {MMA(m16n8k16, f32.f16.f16.f32),   UNIT_WARP, FEATURE_MMA_AMPERE, TYPES_OF(F16, F16, F32),   false, 16, &a_16x16_by_2, &b_16x8_by_2, &c_16x8},
  {MMA(m16n8k8, f32.f16.f16.f32),    UNIT_WARP, FEATURE_MMA_TURING, TYPES_OF(F16, F16, F32),   false,  8, &a_16x8_by_2,  &b_8x8_by_2,  &c_16x8},
  {MMA(m16n8k16, f32.bf16.bf16.f32), UNIT_WARP, FEATURE_MMA_AMPERE, TYPES_OF(BF16, BF16, F32), false, 16, &a_16x16_by_2, &b_16x8_by_2, &c_16x8},
  {MMA(m16n8k8, f32.bf16.bf16.f32),  UNIT_WARP, FEATURE_MMA_AMPERE, TYPES_OF(BF16, BF16, F32), false,  8, &a_16x8_by_2,  &b_8x8_by_2,  &c_16x8},
  {MMA(m16n8k8, f32.tf32.tf32.f32),  UNIT_WARP, FEATURE_MMA_AMPERE, TYPES_OF(F32, F32, F32),   true,   8, &a_16x8_by_1,  &b_8x8_by_1,  &c_16x8},
  {MMA(m8n8k4, f64.f64.f64.f64),     UNIT_WARP, FEATURE_MMA_F64,    TYPES_OF(F64, F64, F64),   false,  4, &a_8x4_by_1,   &b_4x8_by_1,  &c_8x8},
  {MMA(m8n8k4, f32.f16.f16.f32), UNIT_QUAD_PAIR, FEATURE_MMA_VOLTA,  TYPES_OF(F16, F16, F32),   false,  4, &a_volta,      &b_volta,     &c_volta},
  {WGMMA(k32, s32.s8.s8),     UNIT_WARP_GROUP, FEATURE_WGMMA,      TYPES_OF(I8, I8, I32),     false, 32, &a_16x32_by_4, NULL,         &c_16x8},
  {WGMMA(k32, f32.e4m3.e4m3), UNIT_WARP_GROUP, FEATURE_WGMMA,      TYPES_OF(E4M3, E4M3, F32), false, 32, &a_16x32_by_4, NULL,         &c_16x8},
  {WGMMA(k32, f32.e4m3.e5m2), UNIT_WARP_GROUP, FEATURE_WGMMA,      TYPES_OF(E4M3, E5M2, F32), false, 32, &a_16x32_by_4, NULL,         &c_16x8},
  {WGMMA(k32, f32.e5m2.e4m3), UNIT_WARP_GROUP, FEATURE_WGMMA,      TYPES_OF(E5M2, E4M3, F32), false, 32, &a_16x32_by_4, NULL,         &c_16x8},
  {WGMMA(k32, f32.e5m2.e5m2), UNIT_WARP_GROUP, FEATURE_WGMMA,      TYPES_OF(E5M2, E5M2, F32), false, 32, &a_16x32_by_4, NULL,         &c_16x8},
  {WGMMA(k16, f16.f16.f16),   UNIT_WARP_GROUP, FEATURE_WGMMA,      TYPES_OF(F16, F16, F16),   false, 16, &a_16x16_by_2, NULL,         &c_16x8},
  {WGMMA(k16, f32.f16.f16),   UNIT_WARP_GROUP, FEATURE_WGMMA,      TYPES_OF(F16, F16, F32),   false, 16, &a_16x16_by_2, NULL,         &c_16x8},
  {WGMMA(k16, f32.bf16.bf16), UNIT_WARP_GROUP, FEATURE_WGMMA,      TYPES_OF(BF16, BF16, F32), false, 16, &a_16x16_by_2, NULL,         &c_16x8},
  {WGMMA(k8, f32.tf32.tf32),  UNIT_WARP_GROUP, FEATURE_WGMMA,      TYPES_OF(F32, F32, F32),   true,   8, &a_16x8_by_1,  NULL,         &c_16x8},
  {TCGEN05(f8f6f4), TYPES_OF(E4M3, E4M3, F16), false, 32},
  {TCGEN05(f8f6f4), TYPES_OF(E4M3, E5M2, F16), false, 32},
  {TCGEN05(f8f6f4), TYPES_OF(E5M2, E4M3, F16), false, 32},
  {TCGEN05(f8f6f4), TYPES_OF(E5M2, E5M2, F16), false, 32},
  {TCGEN05(f8f6f4), TYPES_OF(E4M3, E4M3, F32), false, 32},
  {TCGEN05(f8f6f4), TYPES_OF(E4M3, E5M2, F32), false, 32},
  {TCGEN05(f8f6f4), TYPES_OF(E5M2, E4M3, F32), false, 32},
  {TCGEN05(f8f6f4), TYPES_OF(E5M2, E5M2, F32), false, 32},
  {TCGEN05(f16),    TYPES_OF(F16, F16, F16),   false, 16},
  {TCGEN05(f16),    TYPES_OF(F16, F16, F32),   false, 16},
  {TCGEN05(f16),    TYPES_OF(BF16, BF16, F32), false, 16},
  {TCGEN05(tf32),   TYPES_OF(F32, F32, F32),   true,   8},
  {TCGEN05(mxf4.block_scale),     TYPES_OF(E2M1, E2M1, F32), false, 64, .scaling = {SCALAR_I8, 32}},
  {TCGEN05(mxf4nvf4.block_scale), TYPES_OF(E2M1, E2M1, F32), false, 64, .scaling = {SCALAR_E4M3, 16}},
  {TCGEN05(mxf8f6f4.block_scale), TYPES_OF(E4M3, E4M3, F32), false, 32, .scaling = {SCALAR_I8, 32}},
  {TCGEN05(mxf8f6f4.block_scale), TYPES_OF(E4M3, E5M2, F32), false, 32, .scaling = {SCALAR_I8, 32}},
  {TCGEN05(mxf8f6f4.block_scale), TYPES_OF(E5M2, E4M3, F32), false, 32, .scaling = {SCALAR_I8, 32}},
  {TCGEN05(mxf8f6f4.block_scale), TYPES_OF(E5M2, E5M2, F32), false, 32, .scaling = {SCALAR_I8, 32}},
  {"dp4a.s32.s32",                 UNIT_THREAD, FEATURE_DP4A,       TYPES_OF(I8, I8, I32),     false,  4, &four_of_k,    &four_of_k,   &one_element},
  {"mad.lo.s32",                   UNIT_THREAD, FEATURE_NONE,       TYPES_OF(I32, I32, I32),   false,  1, &one_element,  &one_element, &one_element},
  {"mad.lo.s64",                   UNIT_THREAD, FEATURE_NONE,       TYPES_OF(I64, I64, I64),   false,  1, &one_element,  &one_element, &one_element},
  {"fma.rn.f32",                   UNIT_THREAD, FEATURE_NONE,       TYPES_OF(F32, F32, F32),   false,  1, &one_element,  &one_element, &one_element},
  {"fma.rn.f64",                   UNIT_THREAD, FEATURE_NONE,       TYPES_OF(F64, F64, F64),   false,  1, &one_element,  &one_element, &one_element},
};
// clang-format on

int fragment_register_bits(const Fragment *fragment) {
  int bits = 0;
  while (bits < MAX_FRAGMENT_BITS && fragment->registers[bits].dim != DIM_NONE) bits++;
  return bits;
}

int row_extent(const MultiplyRow *row, MultiplyDim dim) {
  int bits = 0;
  for (int i = 0; i < MAX_FRAGMENT_BITS; i++) bits += row->c_fragment->registers[i].dim == dim;
  for (int i = 0; i < LANE_BITS; i++) bits += row->c_fragment->lanes[i].dim == dim;
  return 1 << bits;
}

int row_k_width(const MultiplyRow *row) {
  const TileBit *registers = row->a_fragment->registers;
  int bits = 0;
  while (bits < MAX_FRAGMENT_BITS && registers[bits].dim == DIM_K && registers[bits].bit == bits)
    bits++;
  return 1 << bits;
}

// Whether every value of `narrow` is one of `wide`.
static bool scalar_fits_in(Scalar narrow, Scalar wide) {
  if (narrow == wide) return true;
  if (narrow == SCALAR_OTHER || (scalar_is_float(narrow) && !scalar_is_float(wide))) return false;
  if (wide == SCALAR_E4M3 || wide == SCALAR_E5M2) return narrow == SCALAR_E2M1;
  // Each float type holds the narrower floats, and the integers of at most half its width.
  return scalar_bits(narrow) < scalar_bits(wide);
}

static bool survives_tf32(Scalar operand, bool allowed) {
  return operand == SCALAR_F32 ? allowed : operand != SCALAR_I16;
}

// A scale may serve several of the instruction's runs. Scaled rows are not padded along K.
static bool scales_as_needed(const MultiplyRow *row, const Product *product) {
  if (row->scaling.type != product->scaling.type) return false;
  return !row->scaling.type || (row->scaling.run <= product->scaling.run && row->k <= product->k);
}

static bool computes(const MultiplyRow *row, const Product *product) {
  if (!scales_as_needed(row, product)) return false;
  if (scalar_is_float(row->accumulator) != scalar_is_float(product->accumulator)) return false;
  if (row->rounds_to_tf32 && !(survives_tf32(product->a, product->allows_tf32) &&
                               survives_tf32(product->b, product->allows_tf32)))
    return false;
  // f64 tensor cores are no faster than f32 multiply-add.
  if (row->unit != UNIT_THREAD && row->accumulator == SCALAR_F64 &&
      product->accumulator != SCALAR_F64)
    return false;
  return scalar_fits_in(product->a, row->a) && scalar_fits_in(product->b, row->b) &&
         scalar_fits_in(product->accumulator, row->accumulator);
}

static bool same_types(const MultiplyRow *x, const MultiplyRow *y) {
  return x->a == y->a && x->b == y->b && x->accumulator == y->accumulator;
}

const MultiplyRow *multiply_row(const Target *target, MultiplyUnit unit, Product product) {
  const MultiplyRow *best = NULL;
  for (const MultiplyRow *row = rows; row != rows + COUNT_OF(rows); row++) {
    if (row->unit != unit || !target_has(target, row->needs) || !computes(row, &product)) continue;
    if (!best || (row->k < best->k && best->k > product.k && same_types(best, row))) best = row;
  }
  // Only i64 operands summed in floats fit nowhere; f64 is the nearest.
  return best || unit != UNIT_THREAD ? best : &rows[COUNT_OF(rows) - 1];
}

const MultiplyRow *best_multiply_row(const Target *target, Product product) {
  const MultiplyRow *row = multiply_row(target, UNIT_WARP, product);
  if (!row) row = multiply_row(target, UNIT_QUAD_PAIR, product);
  return row ? row : multiply_row(target, UNIT_THREAD, product);
}

const MultiplyRow *multiply_unit_model(MultiplyUnit unit) {
  const MultiplyRow *row = rows;
  while (row->unit != unit) row++;
  return row;
}
