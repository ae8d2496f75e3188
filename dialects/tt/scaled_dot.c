#include "dialects/tt/scaled_dot.h"

ScaledOperand scaled_operand(Op dot, int index) {
  ScaledOperand operand = {.stored = op_operand(dot, index),
                           .scale = index ? tt_dot_scaled_b_scale(dot) : tt_dot_scaled_a_scale(dot),
                           .format = index ? tt_dot_scaled_b_elem_type(dot)
                                           : tt_dot_scaled_a_elem_type(dot),
                           .shape = shape_of(operand_type(dot, index)),
                           .packed_dim = -1};
  operand.k_dim = operand.shape.rank - 1 - index;
  operand.outer_dim = operand.shape.rank - 2 + index;
  if (operand.format == SCALED_FORMAT_E2M1) {
    bool along_k = index ? tt_dot_scaled_rhs_k_pack(dot) : tt_dot_scaled_lhs_k_pack(dot);
    operand.packed_dim = along_k ? operand.k_dim : operand.outer_dim;
    operand.shape.size[operand.packed_dim] *= 2;
  }
  return operand;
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
