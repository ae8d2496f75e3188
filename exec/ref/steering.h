// Which of a kernel's inputs steer it, and so cannot be generated freely.
#pragma once

#include "exec/launch/signature.h"
#include "ir/ir.h"

// Sets `is_data` for each scalar, and each buffer whose elements, form no address, trip count,
// assertion or hint.
void find_data_parameters(Arena *arena, Op kernel, Signature *signature);
