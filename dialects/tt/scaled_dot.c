#include "dialects/tt/scaled_dot.h"

#include "dialects/ttg/layouts.h"

static ScaledOperand scale_and_format(Op dot, int index) {
  if (op_kind(dot) == OP_TT_DOT_SCALED)
    return (ScaledOperand){.scale = index ? tt_dot_scaled_b_scale(dot) : tt_dot_scaled_a_scale(dot),
                           .format = index ? tt_dot_scaled_b_elem_type(dot)
                                           : tt_dot_scaled_a_elem_type(dot)};
  return (ScaledOperand){
      .scale = index ? ttng_tc_gen5_mma_scaled_b_scale(dot) : ttng_tc_gen5_mma_scaled_a_scale(dot),
      .format = index ? ttng_tc_gen5_mma_scaled_b_type(dot) : ttng_tc_gen5_mma_scaled_a_type(dot)};
}

static ScaledOperand stored_operand(Op dot, int index, Value stored, Shape shape, bool along_k) {
  ScaledOperand operand = scale_and_format(dot, index);
  operand.stored = stored;
  operand.shape = shape;
  operand.k_dim = shape.rank - 1 - index;
  operand.outer_dim = shape.rank - 2 + index;
  operand.packed_dim = -1;
  if (operand.format == SCALED_FORMAT_E2M1) {
    operand.packed_dim = along_k ? operand.k_dim : operand.outer_dim;
    operand.shape.size[operand.packed_dim] *= 2;
  }
  return operand;
}

ScaledOperand scaled_operand_in(Op dot, int index, Value buffer) {
  MemDesc type = memdesc_of(type_of(buffer));
  Encoding layout = encoding_fields(type.encoding);
  return stored_operand(dot, index, buffer, type.shape,
                        layout.kind != ENCODING_NVMMA_SHARED || layout.transposed == (index == 1));
}

ScaledOperand scaled_operand(Op dot, int index) {
  Value stored = op_operand(dot, index);
  if (op_kind(dot) != OP_TT_DOT_SCALED) return scaled_operand_in(dot, index, stored);
  return stored_operand(dot, index, stored, shape_of(type_of(stored)),
                        index ? tt_dot_scaled_rhs_k_pack(dot) : tt_dot_scaled_lhs_k_pack(dot));
}

int64_t scale_run(const ScaledOperand *operand) {
  Shape scales = shape_of(type_of(operand->scale));
  return operand->shape.size[operand->k_dim] / scales.size[scales.rank - 1];
}

Scalar scaled_format_scalar(ScaledFormat format) {
  switch (format) {
  case SCALED_FORMAT_E4M3: return SCALAR_E4M3;
  case SCALED_FORMAT_E5M2: return SCALAR_E5M2;
  case SCALED_FORMAT_BF16: return SCALAR_BF16;
  case SCALED_FORMAT_FP16: return SCALAR_F16;
  default: return SCALAR_OTHER;
  }
}
