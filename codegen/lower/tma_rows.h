// ttng.async_tma_gather and ttng.async_tma_scatter.
#pragma once

#include "codegen/lower/lowering.h"

void lower_row_copy(Lowering *l, Op op);
// For legality.c.
bool check_row_copy(Op op);
