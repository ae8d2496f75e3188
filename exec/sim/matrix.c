// mma.sync, and the instructions that move its 8x8 tiles.
#include "exec/sim/access.h"
#include "exec/sim/fragments.h"

enum { MAX_M = 16, N = 8, MAX_K = 256, TILE_ROW_BYTES = 16 };

// The operands that scale A or B: a word of scales in each lane, and which bytes and lanes count.
enum { SCALE_WORD, SCALE_BYTE, SCALE_THREAD, SCALE_OPERANDS };

static double scale_in(const Step *step, const uint64_t *const *operands, int lane, int k) {
  int byte = (uint16_t)operands[SCALE_BYTE][0] + k / step->modifiers->scale_block;
  bool is_e4m3 = step->modifiers->types[MAX_TYPES - 1].kind == KIND_FLOAT;
  return read_scale(is_e4m3, operands[SCALE_WORD][lane] >> byte * 8);
}

// A quad of lanes has the scales of rows g and g + 8 in one of its pairs, and those of column g in
// one of its lanes.
static void apply_scales(const Step *step, const uint64_t *const *of_a, double *a, double *b) {
  const uint64_t *const *of_b = of_a + SCALE_OPERANDS;
  int depth = step->modifiers->k;
  int pair = (uint16_t)of_a[SCALE_THREAD][0], thread = (uint16_t)of_b[SCALE_THREAD][0];
  for (int k = 0; k < depth; k++) {
    for (int m = 0; m < MAX_M; m++)
      a[m * depth + k] *= scale_in(step, of_a, m % TILE * 4 + pair * 2 + m / TILE, k);
    for (int n = 0; n < N; n++) b[k * N + n] *= scale_in(step, of_b, n * 4 + thread, k);
  }
}

static void multiply(Step *step, LaneMask lanes) {
  const Modifiers *modifiers = step->modifiers;
  double a[MAX_M * MAX_K], b[MAX_K * N], sums[MAX_M * N];
  const uint64_t *const *rows = fragment_gather(modifiers, MATRIX_A, step->in, lanes, a);
  rows = fragment_gather(modifiers, MATRIX_B, rows, lanes, b);
  rows = fragment_gather(modifiers, MATRIX_C, rows, lanes, sums);
  if (modifiers->type_count == MAX_TYPES) apply_scales(step, rows, a, b);
  multiply_matrices(modifiers, modifiers->m, a, b, sums);
  fragment_scatter(step, lanes, sums);
}

static bool run_multiply(Step *step) {
  const LaneMask first_quad_pair = 0x000F000F;
  if (!has_whole_warp(step)) return false;
  if (!by_quad_pairs(step->modifiers)) multiply(step, ALL_LANES);
  else
    for (int pair = 0; pair < 4; pair++) multiply(step, first_quad_pair << 4 * pair);
  return true;
}

static bool check_scale_choice(Step *step, const uint64_t *const *operands, int threads) {
  int byte = (uint16_t)operands[SCALE_BYTE][0], thread = (uint16_t)operands[SCALE_THREAD][0];
  int scales = step->modifiers->k / step->modifiers->scale_block;
  return (byte < 4 && byte % scales == 0 && thread < threads) ||
         fault_set(fault_of(step), FAULT_INVALID,
                   "'%s' cannot take scales from byte %d of thread %d",
                   step->instruction->reading->mnemonic, byte, thread);
}

static bool run_scaled_multiply(Step *step) {
  const uint64_t *const *of_b = step->in + step->instruction->source_count - SCALE_OPERANDS;
  return check_scale_choice(step, of_b - SCALE_OPERANDS, 2) && check_scale_choice(step, of_b, 4) &&
         run_multiply(step);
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
#define NARROW " e4m3|e5m2|e3m2|e2m3|e2m1 e4m3|e5m2|e3m2|e2m3|e2m1 "
#define BLACKWELL(words, operands, run)                                                            \
  FORM("mma sync aligned row col " words, operands, run, .since = {120, 87},                       \
       .traits = FORM_WHOLE_WARP | FORM_SPECIFIC)
#define SCALED(words) BLACKWELL("block_scale " words, "=D A B C u Y u Y", run_scaled_multiply)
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
    BLACKWELL("m16n8k32 kind::f8f6f4 f32" NARROW "f32", "=D A B C", run_multiply),
    BLACKWELL("m16n8k32 kind::f8f6f4 f16" NARROW "f16", "=D A B C", run_multiply),
    SCALED("m16n8k32 kind::mxf8f6f4 scale_vec::1X? f32" NARROW "f32 ue8m0"),
    SCALED("m16n8k64 kind::mxf4 scale_vec::2X? f32 e2m1 e2m1 f32 ue8m0"),
    SCALED("m16n8k64 kind::mxf4nvf4 scale_vec::2X|scale_vec::4X f32 e2m1 e2m1 f32 ue8m0"),
    SCALED("m16n8k64 kind::mxf4nvf4 scale_vec::4X f32 e2m1 e2m1 f32 ue4m3"),
    WARP_WIDE("ldmatrix" TILES, "=x m", run_load_tiles, 75, 65),
    WARP_WIDE("stmatrix" TILES, "m x", run_store_tiles, 90, 78),
    WARP_WIDE("movmatrix sync aligned m8n8 trans b16", "=u u", run_transpose_tile, 75, 78),
    {0},
};
