#include "dialects/ttg/dot.h"

#include "dialects/ops.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "utils/bits.h"

enum { GROUP_WARPS = 4, GROUP_ROWS = 64, MIN_COLUMNS = 8 };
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

static const char *shared_operand_problem(Type type, int k_dim) {
  MemDesc buffer = memdesc_of(type);
  Swizzle swizzle = swizzle_of(buffer.encoding);
  int bytes = stored_bytes(type);
  if (!swizzle.panel || swizzle.vec * bytes != MAX_VECTOR_BYTES)
    return "an operand in shared memory needs an nvmma_shared layout for its element type";
  if (swizzle.order[0] != k_dim && bytes != 2)
    return "an operand that does not have 16 bits must be contiguous along K";
  int64_t row_bytes =
      buffer.alloc_shape.size[buffer.alloc_shape.rank - 2 + swizzle.order[0]] * bytes;
  if (swizzle_bytes(&swizzle) ? row_bytes < swizzle_bytes(&swizzle) : row_bytes != MAX_VECTOR_BYTES)
    return "an operand's rows must be as long as its swizzle is wide, or 16 bytes without one";
  return NULL;
}

const char *wgmma_problem(Op dot, Type a, Type b, const Target *target) {
  Type result = result_type(dot, 0);
  Encoding mma = encoding_fields(encoding_of(result));
  Product product = dot_product(dot);
  const MultiplyRow *row = multiply_row(target, UNIT_WARP_GROUP, product);
  if (!row || row->a != product.a || row->b != product.b || row->accumulator != product.accumulator)
    return "no instruction has these element types";
  if (mma.version != UNIT_WARP_GROUP || attr_int_item(mma.warps_per_cta, 0) < GROUP_WARPS ||
      attr_int_item(mma.instr_shape, 1) > MAX_BOX_EXTENT)
    return "the result needs a version 3 layout with 4 warps along M and at most 256 columns";
  if (dim_size(result, 0) < GROUP_ROWS || dim_size(result, 1) < MIN_COLUMNS || product.k < row->k)
    return "the tile must have 64 rows, 8 columns and 32 bytes along K";
  if (mma.minor_version & (INTERLEAVED_COLUMNS | (is_memdesc(a) ? INTERLEAVED_ROWS : 0)))
    return "an operand in shared memory cannot be interleaved";
  if (!is_memdesc(a) && encoding_fields(encoding_of(a)).k_width != row_k_width(row))
    return "operand A in registers needs a kWidth of 4 bytes";
  const char *problem = is_memdesc(a) ? shared_operand_problem(a, 1) : NULL;
  return problem ? problem : shared_operand_problem(b, 0);
}

bool needs_precise_sums(Op dot, const MultiplyRow *row) {
  return imprecise_depth(dot, row) > attr_int_or(op_attr(dot, "maxNumImpreciseAcc"), 0);
}

int imprecise_depth(Op dot, const MultiplyRow *row) {
  int64_t limit = attr_int_or(op_attr(dot, "maxNumImpreciseAcc"), 0);
  if ((row->a != SCALAR_E4M3 && row->a != SCALAR_E5M2) || limit >= UNLIMITED) return 0;
  return 1 << floor_log2((uint64_t)MIN(MAX(limit, row->k), dot_product(dot).k));
}
