// How ops renumber a tensor's dimensions.
#pragma once

#include "dialects/ops.h"

// The dimension of the op's operands that becomes `dim` of its results. That may not be the one
// which a tt.expand_dims adds, and the op may not be a reshape.
static inline int operand_dim(Op op, int dim) {
  switch (op_kind(op)) {
  case OP_TT_EXPAND_DIMS: return dim - (dim > tt_expand_dims_axis(op));
  case OP_TT_REDUCE: return dim + (dim >= tt_reduce_axis(op));
  case OP_TT_TRANS: return (int)attr_int_item(tt_trans_order(op), dim);
  default: return dim;
  }
}
