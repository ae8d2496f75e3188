#pragma once

#include "dialects/ops.h"
#include "dialects/types.h"

// Of integers, or of tensors of them.
static inline Value build_compare(Builder *b, CmpIPredicate predicate, Value x, Value y) {
  return build_arith_cmpi(b, mask_type(type_of(x)), x, y, predicate);
}
