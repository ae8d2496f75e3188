// How the scales of a tt.dot_scaled reach tensor memory.
#pragma once

#include "ir/builder.h"

// Whether the tensor is only ever scales, as it is or rearranged.
bool serves_as_scales(Value tile);

// The scales of operand 0 or 1 of a dot whose sums have this type, as --issue-tcgen05 takes them:
// loaded from a buffer that tcgen05.cp can read, or else in a layout that tcgen05.st can store.
Value build_scales_for_tcgen05(Builder *b, Value scales, int index, Type sums);
