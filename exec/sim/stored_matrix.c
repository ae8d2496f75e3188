#include "exec/sim/stored_matrix.h"

#include "exec/sim/fragments.h"
#include "exec/sim/queue.h"

static uint32_t offset_field(uint64_t descriptor, int shift) {
  return (uint32_t)(descriptor >> shift & low_mask(14)) * CHUNK_BYTES;
}

StoredMatrix stored_matrix(uint64_t descriptor, bool transposed) {
  static const uint32_t spans[] = {CHUNK_BYTES, 128, 64, 32};
  return (StoredMatrix){offset_field(descriptor, 0),
                        offset_field(descriptor, 16),
                        offset_field(descriptor, 32),
                        spans[descriptor >> 62],
                        (uint32_t)(descriptor >> 49 & 7) * LINE_BYTES,
                        transposed};
}

bool piped_matrix(Step *step, uint64_t descriptor, bool transposed, int rank,
                  StoredMatrix *matrix) {
  unsigned long long bits = descriptor;
  if ((bits >> 46 & 7) != 1 || (bits >> 53 & 0xFF) != 0)
    return fault_set(fault_of(step), FAULT_INVALID,
                     "the matrix descriptor 0x%llx needs 1 in bits 46 to 48, and 0 in 53 to 60",
                     bits);
  if (bits >> 52 & 1 || bits >> 61 & 1)
    return fault_set(fault_of(step), FAULT_UNSUPPORTED,
                     "the simulator runs neither an absolute leading address nor a swizzle of "
                     "32-byte atoms (descriptor 0x%llx)",
                     bits);
  *matrix = stored_matrix(descriptor, transposed);
  matrix->block = address_in_block(0, (uint32_t)rank);
  matrix->pipeline = clocks_issue(step->program->clocks, step->warp->index);
  return true;
}

static uint32_t chunk_address(const StoredMatrix *matrix, uint32_t per_chunk, uint32_t line,
                              uint32_t k) {
  uint32_t span = matrix->span, offset;
  bool is_plain = span == CHUNK_BYTES;
  if (matrix->transposed) {
    uint32_t across = is_plain ? matrix->stride : matrix->leading;
    uint32_t along = is_plain ? matrix->leading : matrix->stride;
    uint32_t bytes = line / per_chunk * CHUNK_BYTES;
    offset = bytes / span * across + bytes % span + k / TILE * along + k % TILE * span;
  } else {
    offset = line / TILE * matrix->stride + line % TILE * span +
             k / per_chunk * (is_plain ? matrix->leading : CHUNK_BYTES);
  }
  return matrix->block + swizzle(matrix->start + offset - matrix->skew, span) + matrix->skew;
}

const uint8_t *reach_chunk(Step *step, const StoredMatrix *matrix, Packing packing, int line,
                           int k) {
  uint32_t size = (uint32_t)(packing.per_chunk * packing.type->bits / 8);
  const Request request = {SPACE_SHARED, USE_BORROW, size, CHUNK_BYTES, NULL, matrix->pipeline};
  const uint8_t *chunk = sim_reach(step, &request, (unsigned)trailing_zeros(step->lanes),
                                   chunk_address(matrix, packing.per_chunk, line, k));
  if (chunk && !matrix->pipeline) queue_hold(step, QUEUE_MULTIPLIES, 0, chunk, size);
  return chunk;
}

uint64_t chunk_element(const uint8_t *chunk, int bits, int index) {
  int skipped = index * bits % 8;
  return load_bits(chunk + index * bits / 8, (skipped + bits + 7) / 8) >> skipped;
}

// Where neighbors in each direction are among the cells.
typedef struct {
  int line, k;
} Steps;

static bool read_lines(Step *step, const StoredMatrix *matrix, Packing packing, int first,
                       int count, Steps steps, double *cells) {
  int element_step = matrix->transposed ? steps.line : steps.k;
  for (int line = 0; line < count; line += matrix->transposed ? packing.per_chunk : 1) {
    for (int k = 0; k < packing.depth; k += matrix->transposed ? 1 : packing.per_chunk) {
      const uint8_t *chunk = reach_chunk(step, matrix, packing, first + line, k);
      if (!chunk) return false;
      for (int i = 0; i < packing.per_chunk; i++)
        cells[line * steps.line + k * steps.k + i * element_step] =
            read_number(packing.type, chunk_element(chunk, packing.type->bits, i));
    }
  }
  return true;
}

bool read_rows(Step *step, const StoredMatrix *matrix, Packing packing, int first, int count,
               double *cells) {
  return read_lines(step, matrix, packing, first, count, (Steps){packing.depth, 1}, cells);
}

bool read_columns(Step *step, const StoredMatrix *matrix, Packing packing, int count, int width,
                  double *cells) {
  return read_lines(step, matrix, packing, 0, count, (Steps){1, width}, cells);
}
