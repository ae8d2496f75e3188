// mma.sync, and the instructions that move its 8x8 tiles. A multiply gathers its operands from the
// lanes' fragments into matrices of doubles, which hold every product exactly, and rounds each sum
// once; the ISA leaves the order and rounding of a tensor core's sums open. Only f64 is defined, as
// a chain of fused multiply-adds.
#include "exec/sim/access.h"
#include "exec/sim/reals.h"

enum { MAX_M = 16, N = 8, MAX_K = 256, TILE = 8, TILE_ROW_BYTES = 16 };

typedef enum { MATRIX_D, MATRIX_A, MATRIX_B, MATRIX_C } Matrix; // as the mnemonic lists the types

typedef struct {
  int row, column;
} Cell;

// How a lane holds its part of one matrix.
typedef struct {
  PtxType type;
  int elements, per_register;
} Fragment;

// Volta's m8n8k4 is four separate multiplies, each by lanes 4q to 4q + 3 and the four 16 above.
static bool by_quad_pairs(const Modifiers *modifiers) {
  return modifiers->k == 4 && modifiers->types[MATRIX_A].format == FLOAT_F16;
}

static Fragment fragment_of(const Modifiers *modifiers, Matrix matrix) {
  PtxType type = modifiers->types[matrix];
  int rows = matrix == MATRIX_B ? modifiers->k : modifiers->m;
  int columns = matrix == MATRIX_A ? modifiers->k : modifiers->n;
  int lanes = by_quad_pairs(modifiers) ? LANES / 4 : LANES;
  return (Fragment){type, rows * columns / lanes, MAX(32 / type.bits, 1)};
}

int ptx_fragment_registers(const Modifiers *modifiers, char operand, PtxType *type) {
  Fragment fragment =
      fragment_of(modifiers, operand == 'D' ? MATRIX_D : (Matrix)(operand - 'A' + 1));
  *type = fragment.type;
  if (type->bits < 32 || type->format == FLOAT_TF32) *type = (PtxType){KIND_BITS, 32, 1, 0};
  return fragment.elements / fragment.per_register;
}

static Cell quad_pair_cell(const Modifiers *modifiers, Matrix matrix, int lane, int i) {
  int thread = lane % 4, upper = lane < 16 ? 0 : 4;
  if (matrix == MATRIX_A)
    return modifiers->column_major[0] ? (Cell){i + upper, thread} : (Cell){thread + upper, i};
  if (matrix == MATRIX_B)
    return modifiers->column_major[1] ? (Cell){i, thread + upper} : (Cell){thread, i + upper};
  if (modifiers->types[matrix].bits == 16) return (Cell){thread + upper, i};
  return (Cell){(lane & 1) + (i & 2) + upper, (i & 4) + (lane & 2) + (i & 1)};
}

// Where element `part` of a lane's register `index` belongs.
static inline Cell cell_of(const Modifiers *modifiers, Matrix matrix, int per_register, int lane,
                           int index, int part) {
  int i = index * per_register + part;
  if (by_quad_pairs(modifiers)) return quad_pair_cell(modifiers, matrix, lane, i);
  int group = lane / 4, thread = lane % 4;
  if (matrix == MATRIX_B) return (Cell){(index * 4 + thread) * per_register + part, group};
  if (matrix != MATRIX_A) return (Cell){group + i / 2 * TILE, thread * 2 + i % 2};
  if (modifiers->m == TILE) return (Cell){group, (index * 4 + thread) * per_register + part};
  return (Cell){group + index % 2 * TILE, (index / 2 * 4 + thread) * per_register + part};
}

static inline int offset_of(Cell cell, int columns) { return cell.row * columns + cell.column; }

static inline void read_numbers(const PtxType *type, const uint64_t *row, int shift,
                                double numbers[LANES]) {
  if (type->kind != KIND_FLOAT)
    for (int i = 0; i < LANES; i++) numbers[i] = (double)(int64_t)extend(type, row[i] >> shift);
  else if (type->format == FLOAT_F16) // the two commonest, in loops that vectorize
    for (int i = 0; i < LANES; i++) numbers[i] = f16_to_f32((uint16_t)(row[i] >> shift));
  else if (type->format == FLOAT_F32)
    for (int i = 0; i < LANES; i++) numbers[i] = f32_from_bits((uint32_t)row[i]);
  else
    for (int i = 0; i < LANES; i++) numbers[i] = read_real(type->format, row[i] >> shift, false);
}

// Fills a row-major matrix from the registers at `rows`, and returns those after them. In every
// layout, a cell is the sum of a part that depends on the lane and one that depends on the element.
static inline __attribute__((always_inline)) const uint64_t *const *
gather(const Modifiers *modifiers, Matrix matrix, const uint64_t *const *rows, LaneMask lanes,
       double *cells, int columns) {
  const Fragment fragment = fragment_of(modifiers, matrix);
  int per_register = fragment.per_register, registers = fragment.elements / per_register;
  int starts[LANES];
  for (int lane = 0; lane < LANES; lane++)
    starts[lane] = offset_of(cell_of(modifiers, matrix, per_register, lane, 0, 0), columns);
  for (int index = 0; index < registers; index++) {
    for (int part = 0; part < per_register; part++) {
      double numbers[LANES];
      read_numbers(&fragment.type, rows[index], part * fragment.type.bits, numbers);
      int offset = offset_of(cell_of(modifiers, matrix, per_register, 0, index, part), columns);
      FOR_LANES (lane, lanes) cells[starts[lane] + offset] = numbers[lane];
    }
  }
  return rows + registers;
}

static inline uint64_t write_number(const Modifiers *modifiers, double value) {
  const PtxType *type = &modifiers->types[MATRIX_D];
  if (type->kind == KIND_FLOAT) return write_real(type->format, value);
  if (has_flag(modifiers, FLAG_SATFINITE)) value = fmin(fmax(value, INT32_MIN), INT32_MAX);
  return (uint64_t)(int64_t)value;
}

static void scatter(Step *step, LaneMask lanes, double d[MAX_M][N]) {
  const Modifiers *modifiers = step->modifiers;
  const Fragment fragment = fragment_of(modifiers, MATRIX_D);
  for (int index = 0; index < step->instruction->result_count; index++) {
    FOR_LANES (lane, lanes) {
      uint64_t bits = 0;
      for (int part = 0; part < fragment.per_register; part++) {
        Cell cell = cell_of(modifiers, MATRIX_D, fragment.per_register, (int)lane, index, part);
        bits |= write_number(modifiers, d[cell.row][cell.column]) << part * fragment.type.bits;
      }
      step->out[index][lane] = bits;
    }
  }
}

// Adds a's row times b to the sums. For single bits, `and` is a product and `xor` an inequality.
static __attribute__((noinline)) void multiply_row(const Modifiers *modifiers, const double *a,
                                                   double b[MAX_K][N], double *restrict sums) {
  if (modifiers->types[MATRIX_A].bits == 64) {
    for (int k = 0; k < modifiers->k; k++)
      for (int n = 0; n < N; n++) sums[n] = fma(a[k], b[k][n], sums[n]);
  } else if (modifiers->mode == MODE_XOR) {
    for (int k = 0; k < modifiers->k; k++)
      for (int n = 0; n < N; n++) sums[n] += a[k] != b[k][n];
  } else {
    for (int k = 0; k < modifiers->k; k++)
#pragma GCC unroll 8
      for (int n = 0; n < N; n++) sums[n] += a[k] * b[k][n];
  }
}

static void multiply(Step *step, LaneMask lanes) {
  const Modifiers *modifiers = step->modifiers;
  double a[MAX_M * MAX_K], b[MAX_K][N], sums[MAX_M][N];
  const uint64_t *const *rows = gather(modifiers, MATRIX_A, step->in, lanes, a, modifiers->k);
  rows = gather(modifiers, MATRIX_B, rows, lanes, (double *)b, N);
  gather(modifiers, MATRIX_C, rows, lanes, (double *)sums, N);
  for (int m = 0; m < modifiers->m; m++)
    multiply_row(modifiers, a + (ptrdiff_t)m * modifiers->k, b, sums[m]);
  scatter(step, lanes, sums);
}

static bool has_whole_warp(Step *step) {
  return step->lanes == ALL_LANES ||
         fault_set(fault_of(step), FAULT_INVALID,
                   "'%s' needs a whole warp, but thread %d has exited",
                   step->instruction->reading->mnemonic,
                   thread_of(step, (unsigned)trailing_zeros(~step->lanes)));
}

static bool run_multiply(Step *step) {
  const LaneMask first_quad_pair = 0x000F000F;
  if (!has_whole_warp(step)) return false;
  if (!by_quad_pairs(step->modifiers)) multiply(step, ALL_LANES);
  else
    for (int pair = 0; pair < 4; pair++) multiply(step, first_quad_pair << 4 * pair);
  return true;
}

// A tile of 16-bit elements. Lane l holds elements 2(l % 4) and the next of row l / 4.
typedef uint16_t Tile[TILE][TILE];

static void tile_to_row(Tile tile, bool transposed, uint64_t *row) {
  for (int lane = 0; lane < LANES; lane++) {
    int i = lane / 4, j = lane % 4 * 2;
    row[lane] = transposed ? tile[j][i] | (uint64_t)tile[j + 1][i] << 16
                           : tile[i][j] | (uint64_t)tile[i][j + 1] << 16;
  }
}

static void row_to_tile(const uint64_t *row, bool transposed, Tile tile) {
  for (int lane = 0; lane < LANES; lane++) {
    int i = lane / 4, j = lane % 4 * 2;
    *(transposed ? &tile[j][i] : &tile[i][j]) = (uint16_t)row[lane];
    *(transposed ? &tile[j + 1][i] : &tile[i][j + 1]) = (uint16_t)(row[lane] >> 16);
  }
}

// Lanes 8t to 8t + 7 give the addresses of the rows of tile t.
static uint8_t *reach_tile_row(Step *step, unsigned lane, Use use, uint32_t size,
                               const uint16_t *stored) {
  uint64_t address = step->in[0][lane];
  if (step->instruction->space == SPACE_GENERIC && space_at(address) != SPACE_SHARED) {
    fault_set(fault_of(step), FAULT_INVALID, "thread %d gives address 0x%llx, which is not shared",
              thread_of(step, lane), (unsigned long long)address);
    return NULL;
  }
  Request request = {SPACE_SHARED, use, size, TILE_ROW_BYTES, (const uint8_t *)stored};
  return sim_reach(step, &request, lane, address);
}

static bool run_load_tiles(Step *step) {
  enum { TURING = 75 };
  if (!has_whole_warp(step)) return false;
  unsigned count = (unsigned)step->modifiers->vector;
  // On sm_75, the addresses that are not used must be valid too.
  unsigned checked = module_of(step)->gpu->sm <= TURING ? LANES : count * TILE;
  Tile tiles[LANES / TILE];
  for (unsigned lane = 0; lane < checked; lane++) {
    uint32_t size = lane < count * TILE ? TILE_ROW_BYTES : 0;
    const uint8_t *from = reach_tile_row(step, lane, USE_READ, size, NULL);
    if (!from) return false;
    if (size) memcpy(tiles[lane / TILE][lane % TILE], from, TILE_ROW_BYTES);
  }
  for (unsigned t = 0; t < count; t++)
    tile_to_row(tiles[t], has_flag(step->modifiers, FLAG_TRANSPOSE), step->out[t]);
  return true;
}

static bool run_store_tiles(Step *step) {
  if (!has_whole_warp(step)) return false;
  for (unsigned t = 0; t < (unsigned)step->modifiers->vector; t++) {
    Tile tile;
    row_to_tile(step->in[1 + t], has_flag(step->modifiers, FLAG_TRANSPOSE), tile);
    for (unsigned i = 0; i < TILE; i++) {
      uint8_t *to = reach_tile_row(step, t * TILE + i, USE_WRITE, TILE_ROW_BYTES, tile[i]);
      if (!to) return false;
      memcpy(to, tile[i], TILE_ROW_BYTES);
    }
  }
  return true;
}

static bool run_transpose_tile(Step *step) {
  if (!has_whole_warp(step)) return false;
  Tile tile;
  row_to_tile(step->in[0], true, tile);
  tile_to_row(tile, false, step->out[0]);
  return true;
}

#define WARP_WIDE(words, operands, run, sm, ptx)                                                   \
  FORM(words, operands, run, .since = {sm, ptx}, .traits = FORM_WHOLE_WARP)
#define MMA(words, sm, ptx) WARP_WIDE("mma sync aligned " words, "=D A B C", run_multiply, sm, ptx)
#define BYTES " row col satfinite? s32 s8|u8 s8|u8 s32"
#define NIBBLES " row col satfinite? s32 s4|u4 s4|u4 s32"
#define FP8S " e4m3|e5m2 e4m3|e5m2 "
#define TILES " sync aligned m8n8 x1|x2|x4 trans? " SHARED_SPACE "? b16"

const Form ptx_matrix_forms[] = {
    MMA("m8n8k4 row|col row|col f16 f16 f16 f16", 70, 64),
    MMA("m8n8k4 row|col row|col f32 f16 f16 f16|f32", 70, 64),
    MMA("m16n8k8 row col f16 f16 f16 f16", 75, 65),
    MMA("m16n8k8 row col f32 f16 f16 f32", 75, 65),
    MMA("m16n8k16 row col f16 f16 f16 f16", 80, 70),
    MMA("m16n8k16 row col f32 f16 f16 f32", 80, 70),
    MMA("m16n8k8|m16n8k16 row col f32 bf16 bf16 f32", 80, 70),
    MMA("m16n8k4|m16n8k8 row col f32 tf32 tf32 f32", 80, 70),
    MMA("m16n8k32 row col f32" FP8S "f32", 89, 84),
    MMA("m16n8k16 row col f32" FP8S "f32", 89, 87),
    MMA("m16n8k16|m16n8k32 row col f16" FP8S "f16", 89, 87),
    MMA("m8n8k4 row col rn? f64 f64 f64 f64", 80, 70),
    MMA("m16n8k4|m16n8k8|m16n8k16 row col rn? f64 f64 f64 f64", 90, 78),
    MMA("m8n8k16" BYTES, 75, 65),
    MMA("m16n8k16|m16n8k32" BYTES, 80, 70),
    MMA("m8n8k32" NIBBLES, 75, 65),
    MMA("m16n8k32|m16n8k64" NIBBLES, 80, 70),
    MMA("m8n8k128 row col s32 b1 b1 s32 xor popc", 75, 70),
    MMA("m16n8k128|m16n8k256 row col s32 b1 b1 s32 xor popc", 80, 70),
    MMA("m8n8k128|m16n8k128|m16n8k256 row col s32 b1 b1 s32 and popc", 80, 71),
    WARP_WIDE("ldmatrix" TILES, "=x m", run_load_tiles, 75, 65),
    WARP_WIDE("stmatrix" TILES, "m x", run_store_tiles, 90, 78),
    WARP_WIDE("movmatrix sync aligned m8n8 trans b16", "=u u", run_transpose_tile, 75, 78),
    {0},
};
