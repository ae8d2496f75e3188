// What a reduction makes smaller.
#pragma once

#include "compiler/pass_list.h"

// Compared in this order.
enum { SIZE_OPS, SIZE_PASSES, SIZE_ELEMENTS, SIZE_OPERANDS, SIZE_PARTS };
typedef struct {
  int64_t part[SIZE_PARTS];
} Size;

Size size_of(Op module, PassList passes);
bool is_smaller(Size a, Size b);
