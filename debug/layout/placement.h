// Where each element of a buffer lies. Padding is not linear, so this is a table.
#pragma once

#include "ir/types.h"

// The byte offset of each element, in row-major order, of one whole stage of a buffer. Null if the
// layout lists bases that do not give each element of the shape one place.
const int64_t *place_elements(Arena *arena, Type buffer);
