// The four lanes of a quad hold the same rows of A and columns of B. mma.sync reads a column's
// scales from the quad's first lane, and those of rows r and r + 8 from its first and second.
#include "dialects/ttg/block_scales.h"

#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "gpu/tensor_access.h"
#include "utils/bits.h"

enum { MX_RUN = 32, LOWER_ROWS_BIT = 3, TILE_ROWS = 16 };
enum { LEAST_BLOCK_COLUMNS = 16, PADDED_ROW_ELEMENTS = 128 };

// tcgen05 reads pairs across K from padded rows, at the rate of fp8.
static Scalar element_scalar(const ScaledOperand *operand, MultiplyUnit unit) {
  if (operand->packed_dim < 0) return scaled_format_scalar(operand->format);
  if (operand->packed_dim == operand->k_dim) return SCALAR_E2M1;
  bool fills_rows = operand->shape.size[operand->packed_dim] >= PADDED_ROW_ELEMENTS;
  return unit == UNIT_BLOCK && fills_rows ? SCALAR_E4M3 : SCALAR_OTHER;
}

static Scaling scaling_of(const ScaledOperand *operand, Scaling otherwise) {
  if (!exists(operand->scale)) return otherwise;
  return (Scaling){scalar_of(type_of(operand->scale)), scale_run(operand)};
}

const MultiplyRow *scaled_row(Op dot, const Target *target, MultiplyUnit unit) {
  ScaledOperand a = scaled_operand(dot, 0), b = scaled_operand(dot, 1);
  if (!exists(a.scale) && !exists(b.scale) && a.packed_dim < 0 && b.packed_dim < 0) return NULL;
  Scaling of_a = scaling_of(&a, scaling_of(&b, (Scaling){SCALAR_I8, MX_RUN}));
  Scaling of_b = scaling_of(&b, of_a);
  if (!of_a.type || of_a.type != of_b.type || scalar_of(result_type(dot, 0)) != SCALAR_F32)
    return NULL;
  return multiply_row(target, unit,
                      (Product){element_scalar(&a, unit), element_scalar(&b, unit), SCALAR_F32,
                                .k = a.shape.size[a.k_dim],
                                .scaling = {of_a.type, MIN(of_a.run, of_b.run)}});
}

const MultiplyRow *block_scaled_row(Op dot, const Target *target) {
  const MultiplyRow *row = scaled_row(dot, target, UNIT_BLOCK);
  Type sums = result_type(dot, 0);
  if (!row || rank_of(sums) != 2 || dim_size(sums, 0) < TMEM_LANES ||
      dim_size(sums, 1) < LEAST_BLOCK_COLUMNS)
    return NULL;
  for (int index = 0; index < DOT_ACCUMULATOR; index++) {
    ScaledOperand operand = scaled_operand(dot, index);
    if (exists(operand.scale) && scale_run(&operand) != row->scaling.run) return NULL;
    if (operand.packed_dim == operand.outer_dim && module_num_ctas(dot) > 1) return NULL;
  }
  return row;
}

int scaled_k_width(Op dot, int index, const MultiplyRow *row) {
  bool meets_pairs =
      scaled_operand(dot, index).packed_dim < 0 && scaled_operand(dot, 1 - index).packed_dim >= 0;
  return row_k_width(row) << meets_pairs;
}

Layout scale_layout(Type operand, int index, Type scales) {
  Shape shape = shape_of(scales);
  Layout elements = layout_of(operand), layout = layout_empty(&shape);
  int last = shape.rank - 1, k_dim = last - index, outer_dim = last - 1;
  layout_complete(&layout, last);
  for (Axis axis = 0; axis < AXIS_COUNT; axis++)
    FOR_EACH (basis, elements.axis[axis]) {
      int dim = *basis ? layout_dim_of(&elements, *basis) : k_dim;
      layout_append(&layout, axis, dim == k_dim ? NO_DIM : MIN(dim, outer_dim),
                    floor_log2((uint64_t)layout_coordinate(&elements, *basis, dim)));
    }
  if (index == 1) return layout;
  Encoding mma = encoding_fields(encoding_fields(encoding_of(operand)).parent);
  int bit = mma_coordinate_bit(&mma, (TileBit){DIM_M, LOWER_ROWS_BIT});
  uint32_t lower_rows =
      1U << (layout_dim_shift(&layout, outer_dim) + bit) & layout_dim_mask(&layout, outer_dim);
  layout = layout_without(layout, lower_rows);
  layout.lanes.at[0] = lower_rows;
  return layout;
}

static bool is_laid_out(Op dot, int index, const MultiplyRow *row) {
  ScaledOperand operand = scaled_operand(dot, index);
  Type stored = type_of(operand.stored);
  Attr result = encoding_of(result_type(dot, 0));
  if (!same(encoding_of(stored),
            dot_operand_encoding(result, index, scaled_k_width(dot, index, row))))
    return false;
  if (!exists(operand.scale)) return true;
  if (!exists(encoding_of(type_of(operand.scale)))) return false;
  Layout given = layout_of(type_of(operand.scale));
  Layout wanted = scale_layout(stored, index, type_of(operand.scale));
  return layout_same_threads(&given, &wanted);
}

bool is_laid_out_for_warps(Op dot, const Target *target) {
  const MultiplyRow *row = scaled_row(dot, target, UNIT_WARP);
  Encoding mma = encoding_fields(encoding_of(result_type(dot, 0)));
  return row && mma.kind == ENCODING_MMA && mma.version == UNIT_WARP &&
         attr_int_item(mma.instr_shape, rank_of(result_type(dot, 0)) - 2) == TILE_ROWS &&
         is_laid_out(dot, 0, row) && is_laid_out(dot, 1, row);
}
