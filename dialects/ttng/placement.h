// What a !ttg.memdesc type in tensor memory says about where its elements lie.
#pragma once

#include "gpu/tensor_access.h"
#include "ir/types.h"

// Of one stage of the view, from its first element.
TensorPlacement tmem_placement(Type memdesc);
// The place of the element in that row and column.
uint32_t tmem_place(Type memdesc, int64_t row, int64_t column);
// One block's part of a stage of the view.
Shape tmem_part(Type memdesc);

// How a tensor of this type goes to or from the buffer; false if no instruction takes it.
bool plan_tmem_access(Type tensor, Type memdesc, TensorAccess *access);
