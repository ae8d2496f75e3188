// Matrix products. Operands are widened to double, summed there, and rounded once. A double holds
// every sum of 8-bit integer products exactly, so those take the same path.
#include "dialects/tt/scaled_dot.h"
#include "exec/ref/doubt.h"
#include "exec/ref/elementwise.h"
#include "exec/ref/walk.h"
#include "utils/platform.h"

enum { PRODUCTS_PER_STEP = 1024, TILE_ROWS = 4, TILE_COLUMNS = 8, EXACT_INTEGER_BITS = 8 };

// A or B, as rows x columns once unpacked.
typedef struct {
  int64_t rows, columns;
  bool k_is_rows;
  DataType type;
  bool as_tf32;
  int64_t pair_distance; // between the two halves of an e2m1 byte; 0 for any other type
  DataType scale_type;
} Factor;

typedef struct {
  int64_t batch, m, n, k;
  Factor a, b;
  DataType result;
  double product_error; // how far its input precision lets a product be off, relative to its size
} Dot;

typedef double
    __attribute__((vector_size(TILE_COLUMNS / 2 * sizeof(double)), aligned(8), may_alias)) HalfRow;

// Holds a tile of C in registers through the whole of K.
static inline __attribute__((always_inline)) void multiply_tile(const Real *a, const Real *b,
                                                                Real *c, int64_t n, int64_t k) {
  HalfRow sums[TILE_ROWS][2];
  for (int i = 0; i < TILE_ROWS; i++) memcpy(sums[i], c + i * n, sizeof sums[i]);
  for (int64_t l = 0; l < k; l++) {
    const HalfRow *row = (const HalfRow *)(b + l * n);
#pragma GCC unroll 4
    for (int i = 0; i < TILE_ROWS; i++) {
      sums[i][0] += a[i * k + l] * row[0];
      sums[i][1] += a[i * k + l] * row[1];
    }
  }
  for (int i = 0; i < TILE_ROWS; i++) memcpy(c + i * n, sums[i], sizeof sums[i]);
}

FOR_WIDER_VECTORS static void multiply_add(const Dot *dot, const Real *a, const Real *b, Real *c) {
  const int64_t m = dot->m;
  const int64_t n = dot->n;
  const int64_t k = dot->k;
  if (m % TILE_ROWS == 0 && n % TILE_COLUMNS == 0) {
    for (int64_t j = 0; j < n; j += TILE_COLUMNS)
      for (int64_t i = 0; i < m; i += TILE_ROWS)
        multiply_tile(a + i * k, b + j, c + i * n + j, n, k);
    return;
  }
  for (int64_t i = 0; i < m; i++)
    for (int64_t l = 0; l < k; l++)
      for (int64_t j = 0; j < n; j++) c[i * n + j] += a[i * k + l] * b[l * n + j];
}

static void unpack_e2m1(const Factor *factor, const Tensor *bytes, Real *values) {
  int64_t distance = factor->pair_distance;
  for (int64_t i = 0; i < bytes->count; i++) {
    int64_t low = i / distance * 2 * distance + i % distance;
    values[low] = float_decode(FLOAT_E2M1, bytes->at[i]);
    values[low + distance] = float_decode(FLOAT_E2M1, bytes->at[i] >> float_width(FLOAT_E2M1));
  }
}

// The scales are M x runs for A, and N x runs for B.
static void apply_scales(const Dot *dot, const Factor *factor, const Tensor *scales, Real *values) {
  int64_t lines = factor->k_is_rows ? factor->columns : factor->rows;
  int64_t runs = scales->count / (dot->batch * lines);
  for (int64_t i = 0; i < dot->batch * lines * dot->k; i++) {
    int64_t row = i / factor->columns % factor->rows;
    int64_t column = i % factor->columns;
    int64_t line = i / (lines * dot->k) * lines + (factor->k_is_rows ? column : row);
    uint64_t scale = scales->at[line * runs + (factor->k_is_rows ? row : column) * runs / dot->k];
    values[i] *= data_is_float(factor->scale_type) ? data_to_double(factor->scale_type, scale)
                                                   : e8m0_decode((uint8_t)scale);
  }
}

static Tensor *widen(Interpreter *in, const Dot *dot, const Factor *factor, const Tensor *source,
                     const Tensor *scales) {
  Tensor *wide = new_tensor(in, dot->batch * factor->rows * factor->columns);
  Real *values = reals(wide);
  if (factor->pair_distance) unpack_e2m1(factor, source, values);
  else if (factor->as_tf32)
    for (int64_t i = 0; i < wide->count; i++)
      values[i] = f32_from_bits((uint32_t)(source->at[i] & ~low_mask(TF32_PADDING_BITS)));
  else if (data_is_float(factor->type))
    ref_decode_floats(factor->type, source->at, values, wide->count);
  else
    for (int64_t i = 0, width = data_width(factor->type); i < wide->count; i++)
      values[i] = (double)sign_extend(source->at[i], (int)width);
  if (scales) apply_scales(dot, factor, scales, values);
  return wide;
}

enum { A, B, C, A_SCALE, B_SCALE };

static void multiply_batches(const Dot *dot, Tensor *a, Tensor *b, Tensor *sums) {
  for (int64_t i = 0; i < dot->batch; i++)
    multiply_add(dot, reals(a) + i * dot->m * dot->k, reals(b) + i * dot->k * dot->n,
                 reals(sums) + i * dot->m * dot->n);
}

// The radii of a widened factor. Packed or scaled numbers may be expanded in f32's range.
static Tensor *radii_of(Interpreter *in, const Factor *factor, Tensor *wide, const Tensor *source,
                        const Tensor *scales) {
  Tensor *radii = filled_tensor(in, wide->count, 0);
  bool is_plain = !scales && source->count == wide->count;
  bool is_open = !is_plain && (source->doubts || (scales && scales->doubts));
  // Block-scaled instructions drop the sign of an e4m3 scale.
  for (int64_t i = 0; scales && factor->scale_type == DATA_E4M3 && i < scales->count; i++)
    is_open |= data_to_double(DATA_E4M3, scales->at[i]) < 0;
  for (int64_t i = 0; i < wide->count; i++) {
    double size = fabs(reals(wide)[i]);
    if (is_plain) reals(radii)[i] = radius_in_place(doubt_at(source, i));
    else if (is_open || size > FLT_MAX) reals(radii)[i] = INFINITY;
    else if (size < FLT_MIN) reals(radii)[i] = size;
  }
  return radii;
}

// The error of a sum in any order, relative to the sum of its terms' sizes. Tensor cores truncate,
// and keep only so many bits of a sum of 8-bit floats.
static double sum_error(const Dot *dot) {
  if (!data_is_float(dot->result)) return 0;
  bool is_8_bit = data_width(dot->a.type) == 8 && data_width(dot->b.type) == 8;
  return fmax(ref_epsilon(dot->result) * (2 + sqrt((double)dot->k)), is_8_bit ? 0x1p-12 : 0);
}

// With r for radii and e for the relative error: (e|A| + rA) |B| + (|A| + rA) rB + e|C| + rC.
// Overwrites the widened factors.
static void track_dot(Interpreter *in, const Step *step, Tensor *a, Tensor *b, Tensor *result) {
  const Dot *dot = step->plan;
  const Tensor *c = operand(in, step, C);
  const double error = sum_error(dot);
  const double underflow = error > 0 ? (double)dot->k * data_to_double(dot->result, 1) : 0;
  Tensor *of_a = radii_of(in, &dot->a, a, operand(in, step, A), operand(in, step, A_SCALE));
  Tensor *of_b = radii_of(in, &dot->b, b, operand(in, step, B), operand(in, step, B_SCALE));
  Tensor *radii = new_tensor(in, c->count);
  for (int64_t i = 0; i < c->count; i++) {
    double size = fabs(data_to_double(dot->result, c->at[i]));
    reals(radii)[i] = radius_in_place(doubt_at(c, i)) + (isfinite(size) ? error * size : 0);
  }
  for (int64_t i = 0; i < a->count; i++) {
    double size = fabs(reals(a)[i]);
    reals(a)[i] = size + reals(of_a)[i];
    reals(of_a)[i] += (error + dot->product_error) * size;
  }
  for (int64_t i = 0; i < b->count; i++) reals(b)[i] = fabs(reals(b)[i]);
  multiply_batches(dot, of_a, b, radii);
  if (operand(in, step, B)->doubts || operand(in, step, B_SCALE))
    multiply_batches(dot, a, of_b, radii);
  // Past this radius the terms are so large that a partial sum may overflow.
  const double limit =
      error > 0 ? (error + dot->product_error) * ref_largest(dot->result) : INFINITY;
  for (int64_t i = 0; i < c->count; i++) {
    double radius = reals(radii)[i];
    if (radius != 0 || error > 0)
      set_doubt(in, result, i,
                radius < limit ? doubt_within(radius + (radius > 0 ? underflow : 0))
                               : DOUBT_UNDEFINED);
  }
  release(in, of_a);
  release(in, of_b);
  release(in, radii);
}

static bool run_dot(Interpreter *in, const Step *step) {
  const Dot *dot = step->plan;
  const Tensor *c = operand(in, step, C);
  Tensor *a = widen(in, dot, &dot->a, operand(in, step, A), operand(in, step, A_SCALE));
  Tensor *b = widen(in, dot, &dot->b, operand(in, step, B), operand(in, step, B_SCALE));
  bool is_real = data_is_float(dot->result);
  Tensor *sums = is_real ? new_tensor(in, c->count) : filled_tensor(in, c->count, 0);
  Tensor *result = new_tensor(in, c->count);
  if (is_real) ref_decode_floats(dot->result, c->at, reals(sums), c->count);
  multiply_batches(dot, a, b, sums);
  if (is_real) ref_encode_floats(dot->result, reals(sums), result->at, c->count);
  uint64_t mask = low_mask(data_width(dot->result));
  for (int64_t i = 0; !is_real && i < c->count; i++)
    result->at[i] = (c->at[i] + (uint64_t)(int64_t)reals(sums)[i]) & mask;
  if (in->tracker) track_dot(in, step, a, b, result);
  release(in, a);
  release(in, b);
  release(in, sums);
  return give(in, step, 0, result);
}

static bool run_wide_integer_dot(Interpreter *in, const Step *step) {
  const Dot *dot = step->plan;
  const Tensor *a = operand(in, step, A);
  const Tensor *b = operand(in, step, B);
  const Tensor *c = operand(in, step, C);
  Tensor *result = new_tensor(in, c->count);
  for (int64_t i = 0; i < c->count; i++) {
    const uint64_t *row = a->at + i / dot->n * dot->k;
    const uint64_t *column = b->at + i / (dot->m * dot->n) * dot->k * dot->n + i % dot->n;
    uint64_t sum = c->at[i];
    for (int64_t l = 0; l < dot->k; l++)
      sum += (uint64_t)sign_extend(row[l], data_width(dot->a.type)) *
             (uint64_t)sign_extend(column[l * dot->n], data_width(dot->b.type));
    result->at[i] = sum & low_mask(data_width(dot->result));
    if (a->doubts || b->doubts || doubt_at(c, i)) set_doubt(in, result, i, DOUBT_UNDEFINED);
  }
  return give(in, step, 0, result);
}

static Factor plain_factor(Value value, bool k_is_rows) {
  Type type = type_of(value);
  Shape shape = any_shape_of(type);
  return (Factor){.rows = shape.size[shape.rank - 2],
                  .columns = shape.size[shape.rank - 1],
                  .k_is_rows = k_is_rows,
                  .type = data_type_of(type)};
}

// Integer operands are the bits of the format. False for the 6-bit formats, whose packing is open.
static bool apply_format(Factor *factor, const ScaledOperand *scaled) {
  if (exists(scaled->scale)) factor->scale_type = data_type_of(type_of(scaled->scale));
  switch (scaled->format) {
  case SCALED_FORMAT_E4M3: factor->type = DATA_E4M3; return true;
  case SCALED_FORMAT_E5M2: factor->type = DATA_E5M2; return true;
  case SCALED_FORMAT_BF16: factor->type = DATA_BF16; return true;
  case SCALED_FORMAT_FP16: factor->type = DATA_F16; return true;
  case SCALED_FORMAT_E2M1: break;
  default: return false;
  }
  bool doubles_rows = (scaled->packed_dim == scaled->k_dim) == factor->k_is_rows;
  factor->pair_distance = doubles_rows ? factor->columns : 1;
  *(doubles_rows ? &factor->rows : &factor->columns) *= 2;
  return true;
}

static const double PRODUCT_ERRORS[] = {
    [INPUT_PRECISION_TF32] = 0x1p-9,
    [INPUT_PRECISION_TF32X3] = 0x1p-18,
    [INPUT_PRECISION_BF16X3] = 0x1p-14,
    [INPUT_PRECISION_BF16X6] = 0x1p-20,
};

static Dot plain_dot(Op op) {
  return (Dot){.a = plain_factor(op_operand(op, A), false),
               .b = plain_factor(op_operand(op, B), true),
               .result = data_type_of(operand_type(op, C))};
}

static void finish_dot(Decoder *decoder, Step *step, Dot *dot, Value a_scale, Value b_scale) {
  Op op = step->op;
  dot->m = dot->a.rows;
  dot->k = dot->a.columns;
  dot->n = dot->b.columns;
  dot->batch = ref_word_count(operand_type(op, C)) / (dot->m * dot->n);
  bool is_wide = !data_is_float(dot->result) &&
                 MAX(data_width(dot->a.type), data_width(dot->b.type)) > EXACT_INTEGER_BITS;
  step->operands = ref_slots(
      decoder, VALUES(op_operand(op, A), op_operand(op, B), op_operand(op, C), a_scale, b_scale));
  step->cost += (uint64_t)(dot->batch * dot->m * dot->n * dot->k) / PRODUCTS_PER_STEP;
  step->plan = arena_copy(decoder->arena, dot, 1, sizeof *dot);
  step->run = is_wide ? run_wide_integer_dot : run_dot;
}

void ref_plan_dot(Decoder *decoder, Step *step, InputPrecision precision) {
  Dot dot = plain_dot(step->op);
  if (dot.a.type == DATA_F32) dot.product_error = PRODUCT_ERRORS[precision];
  dot.a.as_tf32 = precision == INPUT_PRECISION_TF32 && dot.a.type == DATA_F32;
  dot.b.as_tf32 = precision == INPUT_PRECISION_TF32 && dot.b.type == DATA_F32;
  finish_dot(decoder, step, &dot, NO_VALUE, NO_VALUE);
}

void ref_plan_scaled_dot(Decoder *decoder, Step *step) {
  Dot dot = plain_dot(step->op);
  ScaledOperand a = scaled_operand(step->op, A), b = scaled_operand(step->op, B);
  if (apply_format(&dot.a, &a) && apply_format(&dot.b, &b))
    finish_dot(decoder, step, &dot, a.scale, b.scale);
}

// The immediate is the result's type, and the plan is the packed factor.
static bool run_unpack(Interpreter *in, const Step *step) {
  const Tensor *bytes = operand(in, step, 0);
  Tensor *values = new_tensor(in, 2 * bytes->count);
  Tensor *result = new_tensor(in, values->count);
  unpack_e2m1(step->plan, bytes, reals(values));
  ref_encode_floats((DataType)step->immediate, reals(values), result->at, result->count);
  release(in, values);
  return give(in, step, 0, result);
}

static void decode_unpack(Decoder *decoder, Step *step) {
  Shape shape = shape_of(operand_type(step->op, 0));
  Factor packed = {.pair_distance = ref_around_axis(&shape, ttg_fp4_to_fp_axis(step->op)).inner};
  step->immediate = data_type_of(result_type(step->op, 0));
  step->plan = arena_copy(decoder->arena, &packed, 1, sizeof packed);
  step->run = run_unpack;
}

void ref_decode_dot(Decoder *decoder, Step *step) {
  Op op = step->op;
  if (step->kind == OP_TTG_FP4_TO_FP) decode_unpack(decoder, step);
  if (step->kind == OP_TT_DOT) ref_plan_dot(decoder, step, tt_dot_input_precision(op));
  if (step->kind == OP_TT_DOT_SCALED) ref_plan_scaled_dot(decoder, step);
}
