#include "analysis/async_copy.h"

#include "ir/rewrite.h"

bool fills_with_zero_bits(Value other) {
  if (!exists(other)) return true;
  Attr fill = uniform_constant(other);
  return exists(fill) && same(fill, attr_number(element_type(type_of(other)), 0));
}
