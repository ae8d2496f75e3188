// Bulk and tensor copies. The bytes move at once. A load then owns its destination until its
// mbarrier has been waited on, and a store borrows its source until its group has.
#include "exec/sim/combine.h"
#include "exec/sim/mbarrier.h"
#include "exec/sim/queue.h"
#include "exec/sim/races.h"
#include "exec/sim/sightings.h"
#include "exec/sim/tensor_map.h"

#define NAN_FILL 0x7FF77FF77FF77FF7 // a NaN in every float type

// One lane's box of a tensor. In shared memory its rows follow one another.
typedef struct {
  TensorMap map;
  int rank;
  int64_t origin[MAX_DESCRIPTOR_RANK]; // of a gather or a scatter: a column, then each row
  bool has_four_rows;
  int coordinates;
  uint32_t element_bytes, row_bytes;
  uint32_t packed; // the bytes of each chunk that are not padding
  uint64_t bytes;
} Box;

// The map is source `first`, and the coordinates follow it.
static bool find_box(Step *step, unsigned lane, int first, Box *box) {
  *box = (Box){.rank = step->modifiers->vector,
               .has_four_rows = has_flag(step->modifiers, FLAG_FOUR_ROWS),
               .coordinates = ptx_coordinate_count(step->modifiers)};
  if (!tensor_map_read(step, lane, step->in[first][lane], box->rank, &box->map, &box->packed))
    return false;
  box->bytes = box->element_bytes = (uint32_t)tensor_map_type(&box->map)->bits / 8;
  box->row_bytes = box->map.box[0] * box->element_bytes;
  for (int i = 0; i < MIN(box->coordinates, MAX_DESCRIPTOR_RANK); i++)
    box->origin[i] = (int32_t)step->in[first + 1 + i][lane];
  for (int i = 0; i < MIN(box->rank, MAX_DESCRIPTOR_RANK); i++) box->bytes *= box->map.box[i];
  if (box->has_four_rows && box->map.box[1] != 1)
    return fault_set(fault_of(step), FAULT_INVALID,
                     "a gather or a scatter needs a box of one row, not %d", box->map.box[1]);
  if (box->has_four_rows) box->bytes *= 4;
  if (box->bytes > step->program->grid->shared_bytes)
    return fault_set(fault_of(step), FAULT_OUT_OF_BOUNDS,
                     "a box of %llu bytes does not fit in shared memory",
                     (unsigned long long)box->bytes);
  return box->origin[0] * box->element_bytes % CHUNK_BYTES == 0 ||
         fault_set(fault_of(step), FAULT_MISALIGNED,
                   "misaligned tensor copy: element %lld of a row is not at a multiple of 16 bytes",
                   (long long)box->origin[0]);
}

// How many bytes of the chunk at `offset` in the box are inside the tensor, and their address.
static uint32_t locate_chunk(const Box *box, uint32_t offset, uint64_t *address) {
  const TensorMap *map = &box->map;
  int64_t column = box->origin[0] * box->element_bytes + offset % box->row_bytes;
  int64_t left = (int64_t)map->shape[0] * box->element_bytes - column;
  *address = map->address + (uint64_t)(column / CHUNK_BYTES * box->packed);
  uint32_t row = offset / box->row_bytes;
  for (int i = 1; i < box->rank; row /= map->box[i++]) {
    int64_t index = box->has_four_rows ? box->origin[1 + row] : box->origin[i] + row % map->box[i];
    if (index < 0 || index >= map->shape[i]) return 0;
    *address += (uint64_t)index * map->strides[i - 1];
  }
  return column < 0 || left < 0 ? 0 : (uint32_t)MIN(left, box->packed);
}

// Where the chunk at `offset` goes in a box that starts at shared address `start`.
static uint32_t swizzled_offset(const Box *box, uint32_t start, uint32_t offset) {
  return swizzle(start + offset, tensor_map_span(&box->map)) - start;
}

// Null after a fault.
static uint8_t *reach_global(Step *step, const Request *request, unsigned lane, uint64_t address) {
  uint8_t *bytes = sim_reach(step, request, lane, address);
  return bytes && sim_watch_copy(step, request, lane, address, bytes) ? bytes : NULL;
}

static bool read_box(Step *step, unsigned lane, const Box *box, uint32_t start, uint8_t *image) {
  const uint64_t fill[2] = {box->map.fills_with_nan ? NAN_FILL : 0,
                            box->map.fills_with_nan ? NAN_FILL : 0};
  start -= start % LINE_BYTES; // if it is misaligned, that is reported when the image is written
  for (uint32_t offset = 0; offset < box->bytes; offset += CHUNK_BYTES) {
    uint8_t *to = image + swizzled_offset(box, start, offset);
    uint64_t address;
    Request request = {SPACE_GLOBAL, USE_READ, locate_chunk(box, offset, &address),
                       box->packed & -box->packed, NULL};
    memcpy(to, fill, CHUNK_BYTES);
    if (request.size == 0) continue;
    const uint8_t *from = reach_global(step, &request, lane, address);
    if (!from) return false;
    memcpy(to, from, request.size);
  }
  return true;
}

// Writes the image at the first source, and tells the mbarrier at source `next`. If a mask of
// blocks follows that, does so in each of them; of a pair, the same half as the mbarrier's is told.
static bool deliver(Step *step, unsigned lane, const Request *image, uint32_t packed, int next) {
  uint32_t destination = (uint32_t)step->in[0][lane], mbarrier = (uint32_t)step->in[next][lane];
  int operands = step->instruction->source_count - has_flag(step->modifiers, FLAG_CACHE_HINT);
  bool is_multicast = next + 1 < operands;
  uint32_t blocks = is_multicast ? (uint16_t)step->in[next + 1][lane] : 1;
  FOR_LANES (rank, blocks) {
    uint8_t *to = sim_reach(step, image, lane,
                            is_multicast ? address_in_block(destination, rank) : destination);
    if (!to) return false;
    memmove(to, image->stored, image->size);
    uint32_t told =
        has_flag(step->modifiers, FLAG_PAIR) ? (rank & ~1U) | (rank_at(step, mbarrier) & 1) : rank;
    if (!mbarrier_complete_copy(step, lane,
                                is_multicast ? address_in_block(mbarrier, told) : mbarrier, to,
                                image->size, image->size / CHUNK_BYTES * packed))
      return false;
  }
  return true;
}

static bool run_tensor_load(Step *step) {
  Arena arena = {0};
  bool ran = true;
  FOR_LANES (lane, step->lanes) {
    Box box;
    ran = find_box(step, lane, 1, &box);
    if (!ran) break;
    sightings_start_load(step);
    uint8_t *image = NEW(&arena, uint8_t, box.bytes);
    Request request = {SPACE_SHARED, USE_COPY, (uint32_t)box.bytes, LINE_BYTES, image};
    ran = read_box(step, lane, &box, (uint32_t)step->in[0][lane], image) &&
          deliver(step, lane, &request, box.packed, 2 + box.coordinates);
    if (!ran) break;
  }
  arena_free(&arena);
  return ran;
}

// Null after a fault.
static const uint8_t *borrow(Step *step, unsigned lane, uint64_t address, uint32_t size,
                             uint32_t alignment) {
  Request request = {SPACE_SHARED, USE_BORROW, size, alignment, NULL};
  const uint8_t *bytes = sim_reach(step, &request, lane, address);
  if (bytes) queue_hold(step, QUEUE_BULK_STORES, lane, bytes, size);
  sightings_start_store(step, lane);
  return bytes;
}

// Stores the bytes, or with a mode combines them as elements of `type`.
static bool store(Step *step, unsigned lane, uint64_t address, const uint8_t *from, uint32_t size,
                  const PtxType *type) {
  Mode mode = step->modifiers->mode;
  Request request = {SPACE_GLOBAL, mode ? USE_ATOMIC : USE_WRITE, size, CHUNK_BYTES,
                     mode ? NULL : from};
  uint8_t *to = reach_global(step, &request, lane, address);
  if (!to) return false;
  if (!mode) memcpy(to, from, size);
  int bytes = type->bits / 8;
  for (uint32_t i = 0; mode && i < size; i += (uint32_t)bytes)
    store_bits(to + i, bytes,
               sim_reduce(mode, type, load_bits(to + i, bytes), load_bits(from + i, bytes), true));
  return true;
}

static bool can_reduce(Mode mode, const PtxType *type) {
  if (mode == MODE_NONE) return true;
  if (type->kind == KIND_FLOAT)
    return mode == MODE_ADD || ((mode == MODE_MIN || mode == MODE_MAX) && type->bits == 16);
  if (type->kind == KIND_SIGNED && type->bits == 64) return mode == MODE_MIN || mode == MODE_MAX;
  return mode == MODE_INC || mode == MODE_DEC ? type->bits == 32 : type->bits >= 32;
}

static bool store_box(Step *step, unsigned lane, const Box *box) {
  const PtxType *type = tensor_map_type(&box->map);
  if (box->packed < CHUNK_BYTES)
    return fault_set(fault_of(step), FAULT_UNSUPPORTED,
                     "the simulator does not store a tensor of 4- or 6-bit elements");
  if (!can_reduce(step->modifiers->mode, type))
    return fault_set(fault_of(step), FAULT_INVALID, "'%s' cannot reduce the tensor's element type",
                     step->instruction->reading->mnemonic);
  for (int i = 0; i < box->coordinates; i++)
    if (box->origin[i] < 0)
      return fault_set(fault_of(step), FAULT_OUT_OF_BOUNDS,
                       "a tensor store cannot start at the negative coordinate %lld",
                       (long long)box->origin[i]);
  uint32_t start = (uint32_t)step->in[1 + box->coordinates][lane];
  const uint8_t *image = borrow(step, lane, start, (uint32_t)box->bytes, LINE_BYTES);
  if (!image) return false;
  for (uint32_t offset = 0; offset < box->bytes; offset += CHUNK_BYTES) {
    uint64_t address;
    // The hardware writes a chunk whole, even past the end of a ragged row.
    const uint8_t *from = image + swizzled_offset(box, start, offset);
    if (locate_chunk(box, offset, &address) && !store(step, lane, address, from, CHUNK_BYTES, type))
      return false;
  }
  return true;
}

static bool run_tensor_store(Step *step) {
  FOR_LANES (lane, step->lanes) {
    Box box;
    if (!find_box(step, lane, 0, &box) || !store_box(step, lane, &box)) return false;
  }
  return true;
}

static bool read_size(Step *step, unsigned lane, uint32_t *size) {
  *size = (uint32_t)step->in[2][lane];
  return *size % CHUNK_BYTES == 0 ||
         fault_set(fault_of(step), FAULT_MISALIGNED,
                   "a bulk copy's %u bytes are not a multiple of 16", *size);
}

static bool run_load(Step *step) {
  FOR_LANES (lane, step->lanes) {
    Request read = {SPACE_GLOBAL, USE_READ, 0, CHUNK_BYTES, NULL};
    if (!read_size(step, lane, &read.size)) return false;
    sightings_start_load(step);
    Request write = {SPACE_SHARED, USE_COPY, read.size, CHUNK_BYTES,
                     reach_global(step, &read, lane, step->in[1][lane])};
    if (!write.stored || !deliver(step, lane, &write, CHUNK_BYTES, 3)) return false;
  }
  return true;
}

static bool run_store(Step *step) {
  FOR_LANES (lane, step->lanes) {
    uint32_t size;
    if (!read_size(step, lane, &size)) return false;
    const uint8_t *from = borrow(step, lane, step->in[1][lane], size, CHUNK_BYTES);
    if (!from || !store(step, lane, step->in[0][lane], from, size, step->modifiers->types))
      return false;
  }
  return true;
}

static bool run_commit(Step *step) { return queue_commit(step, QUEUE_BULK_STORES); }

static bool run_wait(Step *step) {
  sightings_see_stores(step, (uint32_t)step->in[0][0]);
  return queue_wait(step, QUEUE_BULK_STORES, (uint32_t)step->in[0][0]);
}

// By the ISA this says nothing of the writes, but it is the only wait that Triton has.
static bool run_read_wait(Step *step) {
  if (step->program->grid->launch->fence_rule < FENCES_OF_THE_ISA) return run_wait(step);
  return queue_wait(step, QUEUE_BULK_STORES, (uint32_t)step->in[0][0]);
}

static bool run_proxy_fence(Step *step) {
  clocks_fence(step->program->clocks, step->warp->index);
  return true;
}

#define BULK(words, operands, run, ptx, form_traits)                                               \
  FORM("cp async bulk " words, operands, run, .since = {90, ptx}, .traits = (form_traits))
#define TENSOR "tensor 1d|2d|3d|4d|5d tile? "
#define FROM_GLOBAL " global mbarrier::complete_tx::bytes L2::cache_hint?"
#define TO_GLOBAL "global shared::cta bulk_group L2::cache_hint?"
#define LOADS(kind, operands, run)                                                                 \
  BULK(kind "shared::cluster" FROM_GLOBAL, operands " h", run, 80, FORM_ASYNC_PROXY),              \
      BULK(kind "shared::cluster multicast::cluster" FROM_GLOBAL, operands " y h", run, 80,        \
           FORM_ASYNC_PROXY),                                                                      \
      BULK(kind "shared::cta" FROM_GLOBAL, operands " h", run, 86, FORM_ASYNC_PROXY)

const Form ptx_bulk_forms[] = {
    LOADS("", "s g u s", run_load),
    LOADS(TENSOR CTA_GROUPS "? ", "s t s", run_tensor_load),
    LOADS("tensor 2d tile::gather4 " CTA_GROUPS "? ", "s t s", run_tensor_load),
    BULK("tensor 2d tile::scatter4 " TO_GLOBAL, "t s h", run_tensor_store, 86,
         FORM_ASYNC_PROXY | FORM_TENSOR_MEMORY),
    BULK(TO_GLOBAL, "g s u h", run_store, 80, FORM_ASYNC_PROXY),
    BULK(TENSOR TO_GLOBAL, "t s h", run_tensor_store, 80, FORM_ASYNC_PROXY),
    FORM("cp reduce async bulk " TENSOR TO_GLOBAL " add|min|max|inc|dec|and|or|xor", "t s h",
         run_tensor_store, .since = {90, 80}, .traits = FORM_ASYNC_PROXY),
    BULK("prefetch " TENSOR "L2 global L2::cache_hint?", "t h", sim_do_nothing, 80, 0),
    BULK("prefetch L2 global L2::cache_hint?", "g u h", sim_do_nothing, 80, 0),
    BULK("commit_group", "", run_commit, 80, 0),
    BULK("wait_group", "i", run_wait, 80, 0),
    BULK("wait_group read", "i", run_read_wait, 80, 0),
    FORM("fence proxy async shared::cta|shared::cluster?", "", run_proxy_fence, .since = {90, 80}),
    FORM("fence proxy async global", "", sim_do_nothing, .since = {90, 80}),
    {0},
};
