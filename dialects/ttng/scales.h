// The scales of a block-scaled product: in tensor memory, and on their two ways there.
#pragma once

#include "gpu/layout.h"
#include "ir/types.h"

// The buffer in tensor memory for scales that are in this tensor or buffer, and are divided among
// the blocks of a cluster as they are there.
Type scales_buffer_type(Type scales, bool is_mutable);

// A layout from which threads can store the scales of factor 0 or 1, beside sums of this type.
Layout stored_scales_layout(Type scales, int index, Type sums);

// The buffer in shared memory from which tcgen05.cp best takes the tensor; null if none will do.
Type copied_scales_type(Type scales);
bool can_copy_scales(Type buffer);
// A buffer in shared memory that has the element of register bit i at the offset 2^i.
Type buffer_in_order(const Layout *order, Type element);
