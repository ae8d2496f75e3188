// Where the elements of a multiply's matrices lie among the lanes' registers.
#include "exec/sim/fragments.h"

#include "utils/platform.h"

typedef struct {
  int row, column;
} Cell;

// How a lane holds its part of one matrix.
typedef struct {
  PtxType type;
  int elements, per_register;
} Fragment;

static Fragment fragment_of(const Modifiers *modifiers, Matrix matrix) {
  PtxType type = modifiers->types[matrix];
  if (takes_bytes(modifiers)) type.bits = MAX(type.bits, 8);
  int rows = matrix == MATRIX_B ? modifiers->k : modifiers->m;
  int columns = matrix == MATRIX_A ? modifiers->k : modifiers->n;
  int lanes = by_quad_pairs(modifiers)      ? LANES / 4
              : modifiers->m == WARPGROUP_M ? 4 * LANES
                                            : LANES;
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
  if (matrix != MATRIX_A)
    return (Cell){group + i / 2 % 2 * TILE, i / 4 * TILE + thread * 2 + i % 2};
  if (modifiers->m == TILE) return (Cell){group, (index * 4 + thread) * per_register + part};
  return (Cell){group + index % 2 * TILE, (index / 2 * 4 + thread) * per_register + part};
}

static inline int offset_of(const Modifiers *modifiers, Matrix matrix, Cell cell) {
  return cell.row * (matrix == MATRIX_A ? modifiers->k : modifiers->n) + cell.column;
}

FOR_WIDER_VECTORS static void read_row(const PtxType *type, const uint64_t *row, int shift,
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

// Reads 32 numbers, each from bit `shift` of a word.
static void read_numbers(const PtxType *type, const uint64_t *row, int shift,
                         double numbers[LANES]) {
  read_row(type, row, shift, numbers);
}

double read_number(const PtxType *type, uint64_t bits) {
  return type->kind == KIND_FLOAT ? read_real(type->format, bits, false)
                                  : (double)(int64_t)extend(type, bits);
}

double read_scale(bool is_e4m3, uint64_t bits) {
  return is_e4m3 ? fabs(float_decode(FLOAT_E4M3, bits)) : e8m0_decode((uint8_t)bits);
}

// In every layout, a cell is the sum of a part that depends on the lane and one that depends on the
// element.
static void find_starts(const Modifiers *modifiers, Matrix matrix, int per_register,
                        int starts[LANES]) {
  for (int lane = 0; lane < LANES; lane++)
    starts[lane] =
        offset_of(modifiers, matrix, cell_of(modifiers, matrix, per_register, lane, 0, 0));
}

const uint64_t *const *fragment_gather(const Modifiers *modifiers, Matrix matrix,
                                       const uint64_t *const *rows, LaneMask lanes, double *cells) {
  const Fragment fragment = fragment_of(modifiers, matrix);
  int per_register = fragment.per_register, registers = fragment.elements / per_register;
  int padding = takes_bytes(modifiers) ? padding_in_byte(&modifiers->types[matrix]) : 0;
  int starts[LANES];
  find_starts(modifiers, matrix, per_register, starts);
  for (int index = 0; index < registers; index++) {
    for (int part = 0; part < per_register; part++) {
      double numbers[LANES];
      read_numbers(&fragment.type, rows[index], part * fragment.type.bits + padding, numbers);
      int offset =
          offset_of(modifiers, matrix, cell_of(modifiers, matrix, per_register, 0, index, part));
      if (lanes == ALL_LANES)
        for (int lane = 0; lane < LANES; lane++) cells[starts[lane] + offset] = numbers[lane];
      else
        FOR_LANES (lane, lanes) cells[starts[lane] + offset] = numbers[lane];
    }
  }
  return rows + registers;
}

uint64_t write_number(const Modifiers *modifiers, double value) {
  const PtxType *type = &modifiers->types[MATRIX_D];
  if (type->kind == KIND_FLOAT) return write_real(type->format, value);
  if (has_flag(modifiers, FLAG_SATFINITE)) value = fmin(fmax(value, INT32_MIN), INT32_MAX);
  return (uint64_t)(int64_t)value;
}

void fragment_scatter(Step *step, LaneMask lanes, const double *sums) {
  const Modifiers *modifiers = step->modifiers;
  const Fragment fragment = fragment_of(modifiers, MATRIX_D);
  int starts[LANES];
  find_starts(modifiers, MATRIX_D, fragment.per_register, starts);
  for (int index = 0; index < step->instruction->result_count; index++) {
    Cell cell = cell_of(modifiers, MATRIX_D, fragment.per_register, 0, index, 0);
    const double *first = sums + offset_of(modifiers, MATRIX_D, cell);
    FOR_LANES (lane, lanes) {
      uint64_t bits = write_number(modifiers, first[starts[lane]]);
      if (fragment.per_register == 2)
        bits |= write_number(modifiers, first[starts[lane] + 1]) << 16;
      step->out[index][lane] = bits;
    }
  }
}

// Adds a row of a, times a tile's width of b, to the sums. For single bits, `and` is a product and
// `xor` an inequality.
FOR_WIDER_VECTORS static void multiply_row(const Modifiers *modifiers, const double *a,
                                           const double *b, double *restrict sums) {
  int depth = modifiers->k, stride = modifiers->n;
  if (modifiers->types[MATRIX_A].bits == 64) {
    for (int k = 0; k < depth; k++, b += stride)
      for (int n = 0; n < TILE; n++) sums[n] = fma(a[k], b[n], sums[n]);
  } else if (modifiers->mode == MODE_XOR) {
    for (int k = 0; k < depth; k++, b += stride)
      for (int n = 0; n < TILE; n++) sums[n] += a[k] != b[n];
  } else {
    for (int k = 0; k < depth; k++, b += stride)
#pragma GCC unroll 8
      for (int n = 0; n < TILE; n++) sums[n] += a[k] * b[n];
  }
}

void multiply_matrices(const Modifiers *modifiers, int rows, const double *a, const double *b,
                       double *sums) {
  for (int m = 0; m < rows; m++, a += modifiers->k)
    for (int n = 0; n < modifiers->n; n += TILE, sums += TILE)
      multiply_row(modifiers, a, b + n, sums);
}

bool has_whole_warp(Step *step) {
  return step->lanes == ALL_LANES ||
         fault_set(fault_of(step), FAULT_INVALID,
                   "'%s' needs a whole warp, but thread %d has exited",
                   step->instruction->reading->mnemonic,
                   thread_of(step, (unsigned)trailing_zeros(~step->lanes)));
}
