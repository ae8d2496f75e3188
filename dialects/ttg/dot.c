#include "dialects/ttg/dot.h"

#include "dialects/ops.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/threads.h"
#include "utils/bits.h"

// What Triton's front end writes in maxNumImpreciseAcc when the user sets no limit.
enum { UNLIMITED = 1 << 30 };

static Scalar operand_scalar(Type type) {
  return scalar_of(is_memdesc(type) ? memdesc_of(type).element : type);
}

Product dot_product(Op dot) {
  Type a = operand_type(dot, 0);
  Shape shape = is_memdesc(a) ? memdesc_of(a).shape : shape_of(a);
  InputPrecision precision = op_kind(dot) == OP_TT_DOT ? tt_dot_input_precision(dot)
                                                       : ttng_warp_group_dot_input_precision(dot);
  return (Product){.a = operand_scalar(a),
                   .b = operand_scalar(operand_type(dot, 1)),
                   .accumulator = scalar_of(result_type(dot, 0)),
                   .allows_tf32 = precision == INPUT_PRECISION_TF32,
                   .k = shape.size[shape.rank - 1]};
}

const MultiplyRow *dot_row(Op dot, const Target *target) {
  Encoding result = encoding_fields(encoding_of(result_type(dot, 0)));
  // A warp's part of a version 3 layout is made of version 2's tiles, so a tt.dot can have either.
  MultiplyUnit unit = op_kind(dot) != OP_TT_DOT          ? UNIT_WARP_GROUP
                      : result.kind != ENCODING_MMA      ? UNIT_THREAD
                      : result.version == UNIT_QUAD_PAIR ? UNIT_QUAD_PAIR
                                                         : UNIT_WARP;
  return multiply_row(target, unit, dot_product(dot));
}

int wgmma_columns(Op dot) {
  Layout result = layout_of(result_type(dot, 0));
  uint32_t in_warp =
      (bases_mask(&result.registers) | bases_mask(&result.lanes)) & layout_dim_mask(&result, 1);
  int64_t held = ~in_warp & (in_warp + 1); // The lowest column bit that a warp does not hold.
  Encoding mma = encoding_fields(encoding_of(result_type(dot, 0)));
  return (int)MIN(held, attr_int_item(mma.instr_shape, 1));
}

bool wgmma_operand_format(Op dot, Type memdesc, int index, MatrixFormat *format) {
  SharedLayout shared = buffer_layout(memdesc);
  Shape shape = memdesc_of(memdesc).shape;
  return find_matrix_format(&shared, &shape, 1 - index, index ? wgmma_columns(dot) : GROUP_ROWS,
                            format);
}

bool is_in_own_block(Op dot, Type memdesc, int index) {
  Shape shape = memdesc_of(memdesc).shape;
  Layout result = layout_of(result_type(dot, 0)), read = layout_empty(&shape);
  FOR_EACH (basis, result.blocks)
    bases_push(&read.blocks, (uint32_t)layout_coordinate(&result, *basis, index)
                                 << layout_dim_shift(&read, index));
  SharedLayout shared = buffer_layout(memdesc);
  return shared_is_at_hand(&shared, &read);
}

static const char *shared_operand_problem(Op dot, Type memdesc, int index) {
  Encoding layout = encoding_fields(memdesc_of(memdesc).encoding);
  int bytes = stored_bytes(memdesc);
  MatrixFormat format;
  if (layout.kind != ENCODING_SHARED_LINEAR &&
      (layout.kind != ENCODING_NVMMA_SHARED || layout.element_bits != 8 * (int64_t)bytes))
    return "an operand in shared memory needs an nvmma_shared layout for its element type";
  if (!is_in_own_block(dot, memdesc, index))
    return "each block of a cluster needs its operands in its own shared memory";
  if (!wgmma_operand_format(dot, memdesc, index, &format))
    return "an operand's rows must be as long as its swizzle is wide, or 16 bytes without one";
  return format.along_k || bytes == 2
             ? NULL
             : "an operand that does not have 16 bits must be contiguous along K";
}

// Whether four warps of one block hold 64 rows.
static bool fills_a_group(Op dot) {
  Layout result = layout_of(result_type(dot, 0));
  int rows_in_warp = GROUP_ROWS / WARP_GROUP_WARPS;
  return layout_coordinate(&result, result.warps.at[0], 0) == rows_in_warp &&
         layout_coordinate(&result, result.warps.at[1], 0) == 2 * rows_in_warp;
}

const char *wgmma_problem(Op dot, Type a, Type b, const Target *target) {
  Type result = result_type(dot, 0);
  Encoding mma = encoding_fields(encoding_of(result));
  Product product = dot_product(dot);
  const MultiplyRow *row = multiply_row(target, UNIT_WARP_GROUP, product);
  if (!row || row->a != product.a || row->b != product.b || row->accumulator != product.accumulator)
    return "no instruction has these element types";
  if (mma.version != UNIT_WARP_GROUP || attr_int_item(mma.warps_per_cta, 0) < WARP_GROUP_WARPS ||
      rank_of(result) != 2 || attr_int_item(mma.instr_shape, 1) > MAX_BOX_EXTENT)
    return "the result needs a version 3 layout with 4 warps along M and at most 256 columns";
  if (!fills_a_group(dot) || wgmma_columns(dot) < MIN_COLUMNS || product.k < row->k)
    return "the tile must have 64 rows, 8 columns and 32 bytes along K";
  if (mma.minor_version & (INTERLEAVED_COLUMNS | (is_memdesc(a) ? INTERLEAVED_ROWS : 0)))
    return "an operand in shared memory cannot be interleaved";
  if (!is_memdesc(a) && encoding_fields(encoding_of(a)).k_width != row_k_width(row))
    return "operand A in registers needs a kWidth of 4 bytes";
  const char *problem = is_memdesc(a) ? shared_operand_problem(dot, a, 0) : NULL;
  return problem ? problem : shared_operand_problem(dot, b, 1);
}

bool needs_precise_sums(Op dot, const MultiplyRow *row) {
  return imprecise_depth(dot, row) > attr_int_or(op_attr(dot, "maxNumImpreciseAcc"), 0);
}

int imprecise_depth(Op dot, const MultiplyRow *row) {
  int64_t limit = attr_int_or(op_attr(dot, "maxNumImpreciseAcc"), 0);
  if ((row->a != SCALAR_E4M3 && row->a != SCALAR_E5M2) || limit >= UNLIMITED) return 0;
  return 1 << floor_log2((uint64_t)MIN(MAX(limit, row->k), dot_product(dot).k));
}
