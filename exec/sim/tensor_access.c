// Moving data into and out of tensor memory. A tcgen05.ld or tcgen05.st holds its cells until the
// warp's tcgen05.wait. A tcgen05.cp is work of the pipeline.
#include "exec/sim/fragments.h"
#include "exec/sim/queue.h"
#include "exec/sim/stored_matrix.h"
#include "exec/sim/tensor_memory.h"

enum { CELL_BITS = 32, MAX_STRIP = 2 * MAX_RESULTS, HALF_WARP = LANES / 2 };

// A warp's access, as a strip for each lane that it reaches. Shape .16x32bx2 has two for each.
typedef struct {
  int strip_count, registers;
  int spread; // the columns that a register stands for
  Strip strips[LANES];
  size_t starts[LANES]; // among the cells of the program
} Reach;

typedef struct {
  int strip, column;
} Place;

static Place place_of(const Modifiers *shape, int thread, int index) {
  int quad = thread / 4;
  switch (shape->n) {
  case 64: return (Place){quad + thread % 2 * TILE, index * 2 + thread / 2 % 2};
  case 128: return (Place){quad + index % 2 * TILE, index / 2 * 4 + thread % 4};
  case 256: return (Place){quad + index / 2 % 2 * TILE, index / 4 * 8 + thread % 4 * 2 + index % 2};
  default: return (Place){thread, index};
  }
}

static bool is_split(const Modifiers *shape) {
  return shape->m == HALF_WARP && shape->n == CELL_BITS;
}

static bool check_lanes(Step *step, uint32_t first) {
  uint32_t own = (uint32_t)(warp_in_block(step->warp) % QUARTERS * LANES);
  uint32_t last = first + (uint32_t)step->modifiers->m - 1;
  if (!has_whole_warp(step)) return false;
  FOR_LANES (lane, step->lanes)
    if ((uint32_t)step->in[0][lane] != (uint32_t)step->in[0][0])
      return fault_set(fault_of(step), FAULT_INVALID,
                       "threads %d and %d give different tensor addresses", thread_of(step, 0),
                       thread_of(step, lane));
  return (first >= own && last < own + LANES) ||
         fault_set(
             fault_of(step), FAULT_OUT_OF_BOUNDS,
             "%s by warp %d touches lanes %u to %u of tensor memory, but its own are %u to %u",
             step->instruction->reading->mnemonic, warp_in_block(step->warp), first, last, own,
             own + LANES - 1);
}

static bool find_access(Step *step, int registers, Reach *access) {
  const Modifiers *shape = step->modifiers;
  access->strip_count = is_split(shape) ? LANES : shape->m;
  access->registers = registers;
  access->spread = has_flag(shape, FLAG_HALVES) ? 2 : 1;
  uint32_t columns = (uint32_t)(shape->vector * shape->n / CELL_BITS * access->spread);
  for (int i = 0; i < access->strip_count; i++) {
    uint64_t address = step->in[0][0] + (i < shape->m ? 0 : step->in[1][0]);
    Strip *strip = &access->strips[i];
    *strip = strip_at(step->warp->block->rank, address, columns);
    if (i % shape->m == 0 && !check_lanes(step, strip->lane)) return false;
    strip->lane += (uint32_t)(i % shape->m);
    const uint32_t *cells = find_strip(step, *strip);
    if (!cells) return false;
    access->starts[i] = (size_t)(cells - step->program->tensor_memory);
  }
  return true;
}

static uint32_t *cell_at(const Step *step, const Reach *access, Place place) {
  return step->program->tensor_memory + access->starts[place.strip] + place.column * access->spread;
}

// A store says which cells it changes, so that warps may store equal values side by side.
static bool hold_strip(Step *step, Strip strip, const uint8_t *changed) {
  static const uint8_t UNCHANGED[MAX_STRIP];
  Queue *queue = &step->warp->queues[changed ? QUEUE_TENSOR_STORES : QUEUE_TENSOR_LOADS];
  Hold hold = strip_hold(step, strip);
  hold.group = queue->committed[0];
  PUSH(step->program->arena, queue->holds, hold);
  return sim_touch(step, step->warp->index, changed ? USE_COPY : USE_BORROW, hold, UNCHANGED,
                   changed);
}

static bool run_load(Step *step) {
  Reach access = {0};
  if (!find_access(step, step->instruction->result_count, &access)) return false;
  for (int i = 0; i < access.strip_count; i++)
    if (!hold_strip(step, access.strips[i], NULL)) return false;
  for (int index = 0; index < access.registers; index++) {
    for (int thread = 0; thread < LANES; thread++) {
      Place place = place_of(step->modifiers, thread, index);
      const uint32_t *cell = cell_at(step, &access, place);
      step->out[index][thread] = access.spread == 1 ? *cell : (uint16_t)cell[0] | cell[1] << 16;
    }
  }
  return true;
}

static void put(uint32_t *cell, uint8_t *changed, uint32_t value) {
  *changed = *cell != value;
  *cell = value;
}

static bool run_store(Step *step) {
  int first = is_split(step->modifiers) ? 2 : 1;
  Reach access = {0};
  if (!find_access(step, step->instruction->source_count - first, &access)) return false;
  uint8_t changed[LANES][MAX_STRIP];
  for (int index = 0; index < access.registers; index++) {
    for (int thread = 0; thread < LANES; thread++) {
      Place place = place_of(step->modifiers, thread, index);
      uint32_t value = (uint32_t)step->in[first + index][thread];
      uint32_t *cell = cell_at(step, &access, place);
      uint8_t *mark = &changed[place.strip][place.column * access.spread];
      put(cell, mark, access.spread == 1 ? value : (uint16_t)value);
      if (access.spread == 2) put(cell + 1, mark + 1, value >> 16);
    }
  }
  for (int i = 0; i < access.strip_count; i++)
    if (!hold_strip(step, access.strips[i], changed[i])) return false;
  return true;
}

static bool wait_for(Step *step, QueueKind kind) {
  return queue_commit(step, kind) && queue_wait(step, kind, 0);
}

static bool run_wait_loads(Step *step) { return wait_for(step, QUEUE_TENSOR_LOADS); }
static bool run_wait_stores(Step *step) { return wait_for(step, QUEUE_TENSOR_STORES); }

// The row of a copy that a lane gets. A copy of fewer than 128 rows repeats them.
static int row_for(const Modifiers *shape, int lane) {
  if (shape->m == QUARTERS) return lane / LANES;
  return shape->mode == MODE_NEIGHBORS ? lane / (2 * LANES) * LANES + lane % LANES
                                       : lane % shape->m;
}

static bool copy_row(Step *step, const StoredMatrix *source, int row, Strip strip) {
  int bits = step->modifiers->packed_bits ? step->modifiers->packed_bits : 8;
  const PtxType type = {KIND_UNSIGNED, bits, 1, 0};
  const Packing packing = {&type, CHUNK_BYTES, step->modifiers->n / 8};
  uint8_t *to = (uint8_t *)pipe_strip(step, strip, USE_WRITE);
  if (!to) return false;
  for (int k = 0; k < packing.depth; k += CHUNK_BYTES) {
    const uint8_t *chunk = reach_chunk(step, source, packing, row, k);
    if (!chunk) return false;
    for (int i = 0; i < CHUNK_BYTES; i++)
      to[k + i] = (uint8_t)(extend(&type, chunk_element(chunk, bits, i)) << padding_in_byte(&type));
  }
  return true;
}

static bool copy(Step *step, unsigned thread) {
  const Modifiers *shape = step->modifiers;
  for (int rank = group_start(step); rank < group_start(step) + group_size(step); rank++) {
    StoredMatrix source;
    if (!piped_matrix(step, step->in[1][thread], false, rank, &source)) return false;
    for (int lane = 0; lane < TENSOR_LANES; lane += shape->m == QUARTERS ? LANES : 1) {
      Strip strip = strip_at(rank, step->in[0][thread], (uint32_t)shape->n / CELL_BITS);
      strip.lane += (uint32_t)lane;
      if (!copy_row(step, &source, row_for(shape, lane), strip)) return false;
    }
  }
  return true;
}

static bool run_copy(Step *step) { return issue_lanes(step, copy); }

#define X32 "x1|x2|x4|x8|x16|x32"
#define ACCESSES(shape, split)                                                                     \
  TCGEN05("ld sync aligned " shape " pack::16b? b32", "=X n" split, run_load, FORM_WHOLE_WARP),    \
      TCGEN05("st sync aligned " shape " unpack::16b? b32", "n" split " X", run_store,             \
              FORM_WHOLE_WARP)
#define COPIES(shape)                                                                              \
  TCGEN05("cp " CTA_GROUPS " " shape, "n q", run_copy, FORM_ASYNC_PROXY),                          \
      TCGEN05("cp " CTA_GROUPS " " shape " b8x16 b4x16_p64|b6x16_p32", "n q", run_copy,            \
              FORM_ASYNC_PROXY)

const Form ptx_tensor_access_forms[] = {
    ACCESSES("32x32b|16x64b " X32 "|x64|x128", ""),
    ACCESSES("16x128b " X32 "|x64", ""),
    ACCESSES("16x256b " X32, ""),
    ACCESSES("16x32bx2 " X32 "|x64|x128", " i"),
    TCGEN05("wait::ld sync aligned", "", run_wait_loads, FORM_WHOLE_WARP),
    TCGEN05("wait::st sync aligned", "", run_wait_stores, FORM_WHOLE_WARP),
    COPIES("128x256b|128x128b|4x256b"),
    COPIES("64x128b warpx2::02_13|warpx2::01_23"),
    COPIES("32x128b warpx4"),
    {0},
};
