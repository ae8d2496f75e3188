#pragma once

#include "ir/attrs.h"

#include <string.h>

static inline bool function_is_public(Op function) {
  const char *visibility = attr_text(op_attr(function, "sym_visibility"));
  return !visibility || !strcmp(visibility, "public");
}
