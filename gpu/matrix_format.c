// Tries each direction and swizzle. The strides are read off the layout, and then every bit that
// one instruction walks through must lie where the hardware would look.
#include "gpu/matrix_format.h"

#include "utils/bits.h"

enum { CORE_ROW_BITS = 3, K_BYTES = 32 };

// One dimension of the operand: its bits' offsets without the swizzle.
typedef struct Side {
  Bases offsets;
  int walked; // The bits inside one instruction.
} Side;

// The swizzle is its own inverse.
static uint32_t unswizzled(uint32_t offset, uint32_t row_bytes) {
  return offset ^ offset / BANK_ROW_BYTES * MAX_VECTOR_BYTES % row_bytes;
}

static Side side_of(const SharedLayout *shared, const Layout *tensor, int dim, int extent,
                    uint32_t row_bytes) {
  Side side = {bases_slice(&shared->offsets, layout_dim_shift(tensor, dim), tensor->dim_bits[dim]),
               floor_log2((uint64_t)extent)};
  FOR_EACH (offset, side.offsets) *offset = unswizzled(*offset, row_bytes);
  return side;
}

// Whether the side's first `core_bits` step by `core_step`, its other walked bits by one stride,
// and the rest can be added to the address at which an instruction starts.
static bool find_stride(const Side *side, int core_bits, uint32_t core_step, uint32_t row_bytes,
                        uint32_t *stride) {
  uint32_t next = bases_slice(&side->offsets, core_bits, 1).at[0];
  *stride = next ? next : row_bytes << CORE_ROW_BITS;
  for (int bit = 0; bit < side->offsets.count; bit++) {
    uint32_t offset = side->offsets.at[bit];
    if (count_ones(offset) > 1) return false;
    if (bit >= side->walked) {
      if (offset % MAX_VECTOR_BYTES || unswizzled(offset, row_bytes) != offset) return false;
    } else if (offset != (bit < core_bits ? core_step << bit : *stride << (bit - core_bits))) {
      return false;
    }
  }
  return side->walked <= core_bits || *stride % MAX_VECTOR_BYTES == 0;
}

static bool try_format(const SharedLayout *shared, const Shape *shape, int k_dim, int extent,
                       MatrixFormat *format) {
  Layout tensor = layout_empty(shape);
  uint32_t row_bytes = (uint32_t)MAX(format->swizzle_bytes, MAX_VECTOR_BYTES);
  uint32_t bytes = (uint32_t)shared->element_bytes, next_columns = 0, next_rows = 0;
  Side k = side_of(shared, &tensor, k_dim, K_BYTES / shared->element_bytes, row_bytes);
  Side across = side_of(shared, &tensor, 1 - k_dim, extent, row_bytes);
  if (!find_stride(format->along_k ? &k : &across, floor_log2(row_bytes / bytes), bytes, row_bytes,
                   &next_columns) ||
      !find_stride(format->along_k ? &across : &k, CORE_ROW_BITS, row_bytes, row_bytes, &next_rows))
    return false;
  // Along K, a swizzled row is never left. Without a swizzle, the leading stride always follows K.
  if (format->along_k && format->swizzle_bytes) next_columns = next_rows;
  bool swapped = !format->along_k && !format->swizzle_bytes;
  format->leading_bytes = swapped ? next_rows : next_columns;
  format->stride_bytes = swapped ? next_columns : next_rows;
  return shared->view_bits % MAX_VECTOR_BYTES == 0;
}

bool find_matrix_format(const SharedLayout *shared, const Shape *shape, int k_dim, int extent,
                        MatrixFormat *format) {
  static const int swizzles[] = {128, 64, 32, 0};
  for (int along_k = 1; along_k >= 0 && !shared->gaps.count; along_k--)
    for (int i = 0; i < COUNT_OF(swizzles); i++) {
      *format = (MatrixFormat){along_k, swizzles[i]};
      if (try_format(shared, shape, k_dim, extent, format)) return true;
    }
  return false;
}

uint64_t matrix_descriptor(const MatrixFormat *format) {
  enum { LEADING_SHIFT = 16, STRIDE_SHIFT = 32, MODE_SHIFT = 62 };
  int bytes = format->swizzle_bytes;
  uint64_t mode = bytes ? (uint64_t)floor_log2(2 * BANK_ROW_BYTES / bytes) : 0;
  return mode << MODE_SHIFT | (uint64_t)format->stride_bytes >> MATRIX_UNIT_BITS << STRIDE_SHIFT |
         format->leading_bytes >> MATRIX_UNIT_BITS << LEADING_SHIFT;
}
