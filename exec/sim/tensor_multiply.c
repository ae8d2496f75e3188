// tcgen05.mma. One thread starts it, and an instruction descriptor gives its shape and types. Each
// quarter of tensor memory computes its own part of D, from its own lanes of A and of the scales:
//
//   rows in a block   quarter q has
//   128               rows 32q and up, in all its lanes
//   64                rows 16q and up, in half of its lanes
//   64, of a pair     rows 32(q % 2) and up, and half q / 2 of the columns
//
// Each block of a pair has half of A's rows and half of B's columns.
#include "exec/sim/fragments.h"
#include "exec/sim/stored_matrix.h"
#include "exec/sim/tensor_memory.h"

enum { MAX_N = 256, MAX_K = 64, LINE_BITS = 256, LINE_CELLS = LINE_BITS / 32, TYPE_CODES = 8 };
// The sources. The last two, or else a mask of lanes, may be missing before the predicate.
enum { D_ADDRESS, A_SOURCE, B_DESCRIPTOR, DESCRIPTOR, A_SCALES, B_SCALES, LANE_MASK = A_SCALES };

typedef struct {
  Step *step;
  unsigned thread;
  Modifiers shape; // as the mnemonic of an mma.sync would give it
  uint32_t descriptor;
  bool is_scaled, a_in_tensor_memory, has_lane_mask, accumulates;
  double d_factor;
} Multiply;

// What one quarter computes.
typedef struct {
  int rank, first_lane;
  int first_row, rows, first_column, columns;
} Part;

typedef struct {
  int shift, bits;
} Field;

static const Field SPARSE = {2, 1}, SATURATES = {3, 1}, D_TYPE = {4, 2}, B_SCALE_BYTE = {4, 2},
                   A_TYPE = {7, 3}, B_TYPE = {10, 3}, NEGATES_A = {13, 1}, NEGATES_B = {14, 1},
                   TRANSPOSES_A = {15, 1}, TRANSPOSES_B = {16, 1}, N_EIGHTHS = {17, 6},
                   SCALES_ARE_E8M0 = {23, 1}, M_SIXTEENTHS = {24, 5}, A_SCALE_BYTE = {29, 2},
                   K_IS_96 = {31, 1};

// By their codes in the descriptor. A scaled multiply has no code for D.
#define NARROW_TYPES {"e4m3", "e5m2", NULL, "e2m3", "e3m2", "e2m1"}
static const struct {
  int k;
  const char *inputs[TYPE_CODES], *results[TYPE_CODES];
} KINDS[] = {
    [INPUTS_F16] = {16, {"f16", "bf16"}, {"f16", "f32"}},
    [INPUTS_TF32] = {8, {[2] = "tf32"}, {[1] = "f32"}},
    [INPUTS_I8] = {32, {"u8", "s8"}, {[2] = "s32"}},
    [INPUTS_F8F6F4] = {32, NARROW_TYPES, {"f16", "f32"}},
    [INPUTS_MXF8F6F4] = {32, NARROW_TYPES, {"f32"}},
    [INPUTS_MXF4] = {64, {[1] = "e2m1"}, {"f32"}},
    [INPUTS_MXF4NVF4] = {64, {[1] = "e2m1"}, {"f32"}},
};

static int field(const Multiply *x, Field field) {
  return (int)(x->descriptor >> field.shift & low_mask(field.bits));
}

static uint64_t source(const Multiply *x, int index) { return x->step->in[index][x->thread]; }

static bool decode_types(Multiply *x) {
  const char *const *inputs = KINDS[x->shape.inputs].inputs;
  const char *names[] = {[MATRIX_D] =
                             KINDS[x->shape.inputs].results[x->is_scaled ? 0 : field(x, D_TYPE)],
                         [MATRIX_A] = inputs[field(x, A_TYPE)],
                         [MATRIX_B] = inputs[field(x, B_TYPE)]};
  for (int i = 0; i < COUNT_OF(names); i++) {
    if (!names[i]) return false;
    x->shape.types[i] = *ptx_type(name_of(names[i]));
  }
  return true;
}

static bool has_valid_shape(const Multiply *x) {
  const Modifiers *shape = &x->shape;
  int blocks = group_size(x->step), rows = shape->m / blocks;
  bool is_coarse = (shape->inputs == INPUTS_I8 && (shape->n > 32 || blocks > 1)) ||
                   (field(x, TRANSPOSES_B) && shape->types[MATRIX_B].bits <= 8);
  return (rows == 128 || (rows == 64 && (!x->is_scaled || blocks > 1))) && shape->n > 0 &&
         shape->n <= MAX_N && shape->n % (blocks * (is_coarse ? 16 : 8)) == 0;
}

static bool has_valid_scales(const Multiply *x) {
  int scales = x->shape.k / x->shape.scale_block;
  return field(x, A_SCALE_BYTE) % scales == 0 && field(x, B_SCALE_BYTE) % scales == 0 &&
         (field(x, SCALES_ARE_E8M0) || scales == 4);
}

// Null if there is nothing wrong.
static const char *decode(Multiply *x) {
  Modifiers *shape = &x->shape;
  shape->m = field(x, M_SIXTEENTHS) * 16;
  shape->n = field(x, N_EIGHTHS) * 8;
  shape->k = KINDS[shape->inputs].k;
  if (field(x, SATURATES)) shape->flags |= FLAG_SATFINITE;
  if (field(x, SPARSE)) return "sparsity";
  if (!decode_types(x)) return "a type";
  if (!has_valid_shape(x)) return "a shape";
  if (x->is_scaled && !has_valid_scales(x)) return "scales";
  bool can_transpose = shape->k != MAX_K && shape->inputs != INPUTS_TF32;
  if (field(x, TRANSPOSES_A) && (!can_transpose || x->a_in_tensor_memory)) return "a transposed A";
  if (field(x, TRANSPOSES_B) && !can_transpose) return "a transposed B";
  uint32_t lane = strip_at(0, source(x, D_ADDRESS), 0).lane;
  if (lane != 0 && !(lane == LANES / 2 && shape->m == 64)) return "rows at D's lane";
  return NULL;
}

static Part part_of(const Multiply *x, int rank, int quarter) {
  int n = x->shape.n, lane = quarter * LANES;
  if (x->shape.m == 64) return (Part){rank, lane, quarter * 16, 16, 0, n};
  if (x->shape.m / group_size(x->step) == 128) return (Part){rank, lane, lane, LANES, 0, n};
  return (Part){rank, lane, quarter % 2 * LANES, LANES, quarter / 2 * n / 2, n / 2};
}

// Cells of the part's lane `row`, from the address that a source gives.
static Strip strip_of(const Multiply *x, const Part *part, int address, int row, int count) {
  Strip strip = strip_at(part->rank, source(x, address), (uint32_t)count);
  strip.lane += (uint32_t)(part->first_lane + row);
  return strip;
}

static Packing packing_of(const Multiply *x, Matrix matrix) {
  return (Packing){&x->shape.types[matrix], x->shape.k * CHUNK_BYTES * 8 / LINE_BITS, x->shape.k};
}

static bool read_b(const Multiply *x, double *b) {
  Step *step = x->step;
  int columns = x->shape.n / group_size(step);
  for (int i = 0; i < group_size(step); i++) {
    StoredMatrix matrix;
    if (!piped_matrix(step, source(x, B_DESCRIPTOR), field(x, TRANSPOSES_B), group_start(step) + i,
                      &matrix) ||
        !read_columns(step, &matrix, packing_of(x, MATRIX_B), columns, x->shape.n, b + i * columns))
      return false;
  }
  return true;
}

static bool read_a(const Multiply *x, const Part *part, double *a) {
  const Packing packing = packing_of(x, MATRIX_A);
  StoredMatrix matrix;
  if (!x->a_in_tensor_memory)
    return piped_matrix(x->step, source(x, A_SOURCE), field(x, TRANSPOSES_A), part->rank,
                        &matrix) &&
           read_rows(x->step, &matrix, packing, part->first_row, part->rows, a);
  int bits = LINE_BITS / packing.depth, padding = bits == 8 ? padding_in_byte(packing.type) : 0;
  for (int row = 0; row < part->rows; row++) {
    const uint32_t *cells =
        pipe_strip(x->step, strip_of(x, part, A_SOURCE, row, LINE_CELLS), USE_READ);
    if (!cells) return false;
    for (int k = 0; k < packing.depth; k++)
      *a++ = read_number(packing.type, cells[k * bits / 32] >> (k * bits % 32 + padding));
  }
  return true;
}

// The scales of line i are bytes of column i / 32, in lane i % 32 of every quarter.
static bool scale_line(const Multiply *x, const Part *part, Matrix matrix, int line, double *cells,
                       int stride) {
  bool is_a = matrix == MATRIX_A;
  Strip strip = strip_of(x, part, is_a ? A_SCALES : B_SCALES, line % LANES, 1);
  strip.column += (uint32_t)line / LANES;
  const uint32_t *word = pipe_strip(x->step, strip, USE_READ);
  if (!word) return false;
  int byte = field(x, is_a ? A_SCALE_BYTE : B_SCALE_BYTE), block = x->shape.scale_block;
  for (int k = 0; k < x->shape.k; byte++) {
    double scale = read_scale(!field(x, SCALES_ARE_E8M0), *word >> byte * 8);
    for (int end = k + block; k < end; k++) cells[k * stride] *= scale;
  }
  return true;
}

static bool apply_scales(const Multiply *x, const Part *part, double *a, double *b) {
  for (int row = 0; row < part->rows; row++)
    if (!scale_line(x, part, MATRIX_A, part->first_row + row, a + row * x->shape.k, 1))
      return false;
  for (int column = 0; column < part->columns; column++)
    if (!scale_line(x, part, MATRIX_B, column, b + column, part->columns)) return false;
  return true;
}

static bool is_disabled(const Multiply *x, Strip strip) {
  int word = (strip.rank - group_start(x->step)) * QUARTERS + (int)strip.lane / LANES;
  return x->has_lane_mask && has_lane((LaneMask)source(x, LANE_MASK + word), strip.lane % LANES);
}

// Adds a row of A, times the part's columns of B, to a lane of D.
static bool accumulate(const Multiply *x, Strip strip, const double *a, const double *b) {
  if (x->accumulates && !pipe_strip(x->step, strip, USE_READ)) return false;
  uint32_t *cells = pipe_strip(x->step, strip, USE_WRITE);
  if (!cells) return false;
  Modifiers shape = x->shape;
  shape.n = (int)strip.count;
  double sums[MAX_N];
  for (int n = 0; n < shape.n; n++)
    sums[n] = x->accumulates ? read_number(&shape.types[MATRIX_D], cells[n]) * x->d_factor : 0;
  multiply_matrices(&shape, 1, a, b, sums);
  for (int n = 0; n < shape.n; n++) cells[n] = (uint32_t)write_number(&shape, sums[n]);
  return true;
}

// `b` is room for the part's own columns.
static bool multiply_part(const Multiply *x, const Part *part, const double *whole_b, double *b) {
  double a[LANES * MAX_K];
  double sign = field(x, NEGATES_A) != field(x, NEGATES_B) ? -1 : 1;
  for (int k = 0; k < x->shape.k; k++)
    for (int n = 0; n < part->columns; n++)
      b[k * part->columns + n] = sign * whole_b[k * x->shape.n + part->first_column + n];
  if (!read_a(x, part, a) || (x->is_scaled && !apply_scales(x, part, a, b))) return false;
  for (int row = 0; row < part->rows; row++) {
    Strip strip = strip_of(x, part, D_ADDRESS, row, part->columns);
    if (!is_disabled(x, strip) && !accumulate(x, strip, a + row * x->shape.k, b)) return false;
  }
  return true;
}

static Multiply read_operands(Step *step, unsigned thread, bool a_in_tensor_memory) {
  const Instruction *instruction = step->instruction;
  int mask_words = QUARTERS * group_size(step);
  Multiply x = {step,
                thread,
                *step->modifiers,
                (uint32_t)step->in[DESCRIPTOR][thread],
                .is_scaled = step->modifiers->inputs >= INPUTS_MXF8F6F4,
                .a_in_tensor_memory = a_in_tensor_memory,
                .has_lane_mask = instruction->source_count > LANE_MASK + mask_words,
                .d_factor = 1};
  int predicate = A_SCALES + (x.is_scaled ? 2 : x.has_lane_mask ? mask_words : 0);
  x.accumulates = source(&x, predicate) & 1;
  if (predicate + 1 < instruction->source_count)
    x.d_factor = ldexp(1, -(int)source(&x, predicate + 1));
  return x;
}

static bool multiply(Step *step, unsigned thread, bool a_in_tensor_memory) {
  Multiply x = read_operands(step, thread, a_in_tensor_memory);
  const char *flaw = decode(&x);
  if (flaw)
    return fault_set(fault_of(step), FAULT_INVALID,
                     "the descriptor 0x%x gives '%s' %s that it cannot have", x.descriptor,
                     step->instruction->reading->mnemonic, flaw);
  if (x.is_scaled && (field(&x, K_IS_96) || x.shape.m / group_size(step) != 128))
    return fault_set(fault_of(step), FAULT_UNSUPPORTED,
                     "the simulator scales neither a K of 96 nor 64 rows in each block of a pair");
  Arena arena = {0};
  int size = x.shape.k * x.shape.n;
  double *b = NEW(&arena, double, 2 * size);
  bool ran = read_b(&x, b);
  for (int i = 0; ran && i < group_size(step) * QUARTERS; i++) {
    Part part = part_of(&x, group_start(step) + i / QUARTERS, i % QUARTERS);
    ran = multiply_part(&x, &part, b, b + size);
  }
  arena_free(&arena);
  return ran;
}

static bool from_shared(Step *step, unsigned thread) { return multiply(step, thread, false); }
static bool from_tensor(Step *step, unsigned thread) { return multiply(step, thread, true); }
static bool run_from_shared(Step *step) { return issue_lanes(step, from_shared); }
static bool run_from_tensor(Step *step) { return issue_lanes(step, from_tensor); }

// A collector only lets the hardware skip a read of A.
#define MMA(words, operands, run)                                                                  \
  TCGEN05(                                                                                         \
      "mma " CTA_GROUPS                                                                            \
      " collector::a::fill|collector::a::use|collector::a::lastuse|collector::a::discard? " words, \
      operands, run, FORM_ASYNC_PROXY)
#define EITHER_A(words, rest)                                                                      \
  MMA(words, "n q q u " rest, run_from_shared), MMA(words, "n n q u " rest, run_from_tensor)
#define D_SHIFT " i=0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"

const Form ptx_tensor_multiply_forms[] = {
    EITHER_A("kind::f16|kind::tf32|kind::f8f6f4|kind::i8", "p"),
    EITHER_A("kind::f16|kind::tf32|kind::f8f6f4|kind::i8", "L p"),
    EITHER_A("kind::f16|kind::tf32", "p" D_SHIFT),
    EITHER_A("kind::f16|kind::tf32", "L p" D_SHIFT),
    EITHER_A("kind::mxf8f6f4 block_scale scale_vec::1X|block32?", "n n p"),
    EITHER_A("kind::mxf4 block_scale scale_vec::2X|block32?", "n n p"),
    EITHER_A("kind::mxf4nvf4 block_scale scale_vec::2X|scale_vec::4X|block16|block32", "n n p"),
    {0},
};
