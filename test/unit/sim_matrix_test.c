// Every mma.sync shape against a plain matrix product, and the tile moves. Fragments are filled
// from index masks, written apart from the simulator's formulas: a mask says which bit of a
// matrix's row (r) or column (c) each bit of the element index, and then of the lane, stands for.
#include "test/unit/sim_check.h"

#include "utils/bits.h"
#include "utils/text.h"

enum { LANES = 32, MAX_REGISTERS = 8, MATRICES = 4, A = 0, B = 1, C = 2, D = 3 };

typedef struct {
  int bits;
  bool is_float;
  FloatFormat format;
  int lowest; // of the whole numbers that the test puts in it
} Element;

static const Element F16 = {16, true, FLOAT_F16, -3}, BF16 = {16, true, FLOAT_BF16, -3},
                     F32 = {32, true, FLOAT_F32, -3}, F64 = {64, true, FLOAT_F64, -3},
                     E4M3 = {8, true, FLOAT_E4M3, -3}, E5M2 = {8, true, FLOAT_E5M2, -3},
                     S32 = {32, false, 0, -3}, S8 = {8, false, 0, -3}, U8 = {8, false, 0, 200},
                     S4 = {4, false, 0, -3}, U4 = {4, false, 0, 8};

// Element bits and lane bits, lowest first; `q` bits choose one of Volta's four multiplies.
typedef struct {
  const Element *element;
  const char *bits;
} Fragment;

typedef struct {
  const char *instruction;
  int k;
  Fragment fragments[MATRICES];
} Shape;

#define SUMS_16 "c0 r3 : c1 c2 r0 r1 r2"
#define SUMS_8 "c0 : c1 c2 r0 r1 r2"
#define VOLTA_ALONG_ROW "c0 c1 : r0 r1 q0 q1 r2"
#define VOLTA_F16_SUMS "c0 c1 c2 : r0 r1 q0 q1 r2"
#define VOLTA_F32_SUMS "c0 r1 c2 : r0 c1 q0 q1 r2"
#define VOLTA_A_COLUMNS "r0 r1 : c0 c1 q0 q1 r2"
#define VOLTA_B_ROWS "c0 c1 : r0 r1 q0 q1 c2"
#define VOLTA_B_COLUMNS "r0 r1 : c0 c1 q0 q1 c2"
#define SHAPE(name, k, a, a_bits, b, b_bits, sums, sums_bits)                                      \
  {                                                                                                \
    name, k, {                                                                                     \
      {&(a), a_bits}, {&(b), b_bits}, {&(sums), sums_bits}, { &(sums), sums_bits }                 \
    }                                                                                              \
  }
#define K16_A "c0 r3 c3 : c1 c2 r0 r1 r2"
#define K16_B "r0 r3 : r1 r2 c0 c1 c2"
#define K32_A "c0 c1 r3 c4 : c2 c3 r0 r1 r2"
#define K32_B "r0 r1 r4 : r2 r3 c0 c1 c2"

static const Shape SHAPES[] = {
    SHAPE("m8n8k4.row.col.f32.f16.f16.f32", 4, F16, VOLTA_ALONG_ROW, F16, VOLTA_B_COLUMNS, F32,
          VOLTA_F32_SUMS),
    SHAPE("m8n8k4.col.row.f32.f16.f16.f32", 4, F16, VOLTA_A_COLUMNS, F16, VOLTA_B_ROWS, F32,
          VOLTA_F32_SUMS),
    SHAPE("m8n8k4.row.row.f16.f16.f16.f16", 4, F16, VOLTA_ALONG_ROW, F16, VOLTA_B_ROWS, F16,
          VOLTA_F16_SUMS),
    {"m8n8k4.col.col.f32.f16.f16.f16",
     4,
     {{&F16, VOLTA_A_COLUMNS},
      {&F16, VOLTA_B_COLUMNS},
      {&F16, VOLTA_F16_SUMS},
      {&F32, VOLTA_F32_SUMS}}},
    SHAPE("m16n8k8.row.col.f16.f16.f16.f16", 8, F16, SUMS_16, F16, "r0 : r1 r2 c0 c1 c2", F16,
          SUMS_16),
    SHAPE("m16n8k16.row.col.f32.f16.f16.f32", 16, F16, K16_A, F16, K16_B, F32, SUMS_16),
    SHAPE("m16n8k16.row.col.f32.bf16.bf16.f32", 16, BF16, K16_A, BF16, K16_B, F32, SUMS_16),
    SHAPE("m16n8k4.row.col.f32.tf32.tf32.f32", 4, F32, "r3 : c0 c1 r0 r1 r2", F32,
          ": r0 r1 c0 c1 c2", F32, SUMS_16),
    SHAPE("m16n8k8.row.col.f32.tf32.tf32.f32", 8, F32, "r3 c2 : c0 c1 r0 r1 r2", F32,
          "r2 : r0 r1 c0 c1 c2", F32, SUMS_16),
    SHAPE("m8n8k4.row.col.f64.f64.f64.f64", 4, F64, ": c0 c1 r0 r1 r2", F64, ": r0 r1 c0 c1 c2",
          F64, SUMS_8),
    SHAPE("m16n8k16.row.col.f64.f64.f64.f64", 16, F64, "r3 c2 c3 : c0 c1 r0 r1 r2", F64,
          "r2 r3 : r0 r1 c0 c1 c2", F64, SUMS_16),
    SHAPE("m8n8k16.row.col.s32.s8.u8.s32", 16, S8, "c0 c1 : c2 c3 r0 r1 r2", U8,
          "r0 r1 : r2 r3 c0 c1 c2", S32, SUMS_8),
    SHAPE("m16n8k16.row.col.s32.u8.s8.s32", 16, U8, "c0 c1 r3 : c2 c3 r0 r1 r2", S8,
          "r0 r1 : r2 r3 c0 c1 c2", S32, SUMS_16),
    SHAPE("m16n8k32.row.col.satfinite.s32.s8.s8.s32", 32, S8, K32_A, S8, K32_B, S32, SUMS_16),
    SHAPE("m16n8k32.row.col.f32.e4m3.e5m2.f32", 32, E4M3, K32_A, E5M2, K32_B, F32, SUMS_16),
    SHAPE("m16n8k64.row.col.s32.s4.u4.s32", 64, S4, "c0 c1 c2 r3 c5 : c3 c4 r0 r1 r2", U4,
          "r0 r1 r2 r5 : r3 r4 c0 c1 c2", S32, SUMS_16),
};

typedef struct {
  int row, column, multiply;
} Cell;

static int element_count(Fragment fragment) {
  return 1 << (strchr(fragment.bits, ':') - fragment.bits) / 3;
}

static Cell cell_at(Fragment fragment, int lane, int element) {
  Cell cell = {0};
  int index = lane * element_count(fragment) + element;
  for (const char *at = fragment.bits; *at; at++) {
    if (!strchr("rcq", *at)) continue;
    int *field = *at == 'r' ? &cell.row : *at == 'c' ? &cell.column : &cell.multiply;
    *field |= (index & 1) << (at[1] - '0');
    index >>= 1;
  }
  return cell;
}

static int64_t value_at(const Shape *shape, int matrix, Cell cell) {
  if (matrix != D) {
    unsigned place = ((matrix * 4 + cell.multiply) * 64 + cell.row) * 64 + cell.column;
    return shape->fragments[matrix].element->lowest +
           (int64_t)(hash_combine(hash_combine(1, place), 2) % 7);
  }
  int64_t sum = value_at(shape, C, cell);
  for (int k = 0; k < shape->k; k++)
    sum += value_at(shape, A, (Cell){cell.row, k, cell.multiply}) *
           value_at(shape, B, (Cell){k, cell.column, cell.multiply});
  return sum;
}

// The buffer holds, for each matrix, a row of 32 words for each register.
typedef uint64_t Registers[MATRICES][MAX_REGISTERS][LANES];

static int register_bits(Fragment fragment) { return MAX(fragment.element->bits, 32); }

static void fill(const Shape *shape, int matrix, Registers registers) {
  Fragment fragment = shape->fragments[matrix];
  const Element *element = fragment.element;
  for (int lane = 0; lane < LANES; lane++) {
    for (int i = 0; i < element_count(fragment); i++) {
      int64_t value = value_at(shape, matrix, cell_at(fragment, lane, i));
      uint64_t bits = element->is_float ? float_encode(element->format, (double)value,
                                                       ROUND_NEAREST_EVEN, OVERFLOW_IEEE)
                                        : (uint64_t)value & low_mask(element->bits);
      int bit = i * element->bits, width = register_bits(fragment);
      registers[matrix][bit / width][lane] |= bits << bit % width;
    }
  }
}

// Adds a matrix's list of registers to `operands`, and their loads or stores to `moves`.
static void add_operand(const Shape *shape, int matrix, Text *operands, Text *moves) {
  Fragment fragment = shape->fragments[matrix];
  int width = register_bits(fragment);
  for (int i = 0; i < element_count(fragment) * fragment.element->bits / width; i++) {
    int number = matrix * MAX_REGISTERS + i, offset = number * LANES * 8;
    char prefix = width == 64 ? 'd' : 'r';
    text_format(operands, "%s%c%d", i ? ", " : "{", prefix, number);
    if (matrix == D) text_format(moves, "st.b%d [mine+%d], %c%d;", width, offset, prefix, number);
    else text_format(moves, "ld.b%d %c%d, [mine+%d];", width, prefix, number, offset);
  }
  text_format(operands, matrix == C ? "};" : "}, ");
}

static void test_shape(const Shape *shape, TestKernel kernel) {
  Arena arena = {0};
  Text operands = {.arena = &arena}, loads = operands, stores = operands;
  Registers registers = {0};
  add_operand(shape, D, &operands, &stores);
  for (int matrix = A; matrix <= C; matrix++) {
    add_operand(shape, matrix, &operands, &loads);
    fill(shape, matrix, registers);
  }
  kernel.body = arena_format(&arena, "%s\nmma.sync.aligned.%s %s\n%s", loads.at, shape->instruction,
                             operands.at, stores.at);
  kernel.input = registers;
  kernel.input_size = sizeof registers;
  TestResult result;
  check_runs(&kernel, &result);
  fill(shape, D, registers);
  if (!CHECK(memcmp(result.words, registers, sizeof registers) == 0))
    fprintf(stderr, "  from %s\n", shape->instruction);
  arena_free(&arena);
}

// Runs `code` with a 32x8 matrix of the numbers 0 to 255 in shared memory, and row `lane` of it at
// r1. Expects in r0 the tile that starts at `first_row`.
static void test_tiles(TestKernel kernel, const char *code, int first_row, bool transposed) {
  Arena arena = {0};
  Text body = {.arena = &arena};
  text_format(&body, "mov.u32 r1, smem; mad.lo.u32 r1, lane, 16, r1;\n");
  for (int i = 0; i < 8; i++)
    text_format(&body, "mad.lo.u32 r2, lane, 8, %d; st.shared.b16 [r1+%d], r2;\n", i, 2 * i);
  text_format(&body, "bar.sync 0; %s st.global.b32 [mine], r0;", code);
  kernel.body = body.at;
  TestResult result;
  bool right = check_runs(&kernel, &result);
  for (int lane = 0; right && lane < LANES; lane++) {
    int major = lane / 4, minor = lane % 4 * 2;
    int first = first_row * 8 + (transposed ? minor * 8 + major : major * 8 + minor);
    right = CHECK_EQ(result.words[lane], first | (first + (transposed ? 8 : 1)) << 16);
  }
  arena_free(&arena);
}

int main(int argc, char **argv) {
  TestKernel kernel = {.on_gpu = wants_gpu(argc, argv)};
  for (int i = 0; i < COUNT_OF(SHAPES); i++) test_shape(&SHAPES[i], kernel);
  test_tiles(kernel, "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {r4, r5, r0, r6}, [r1];", 16, false);
  test_tiles(kernel, "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {r4, r0}, [r1];", 8, true);
  test_tiles(kernel, "ld.shared.b32 r4, [slot]; movmatrix.sync.aligned.m8n8.trans.b16 r0, r4;", 0,
             true);
  test_tiles(kernel,
             "ld.shared.b32 r4, [slot+128]; bar.sync 0;\n"
             "stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [r1], {r4};\n"
             "bar.sync 0; ld.shared.b32 r0, [slot];",
             8, true);
  return check_status();
}
