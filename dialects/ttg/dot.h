// A tt.dot or a ttng.warp_group_dot as the multiply table sees it.
#pragma once

#include "gpu/matrix_format.h"
#include "gpu/multiply.h"
#include "ir/types.h"

// The M of every wgmma, and its least N.
enum { GROUP_ROWS = 64, MIN_COLUMNS = 8 };

Product dot_product(Op dot);
// The row that its kind and layouts call for; null if the target has none.
const MultiplyRow *dot_row(Op dot, const Target *target);

// Why wgmma could not compute the dot from operands of these types; null if it could.
const char *wgmma_problem(Op dot, Type a, Type b, const Target *target);
// How many fp8 products wgmma may sum before they must be added in f32; 0 if there is no limit.
int imprecise_depth(Op dot, const MultiplyRow *row);
// Whether even one instruction of a wgmma row sums more than the dot allows.
bool needs_precise_sums(Op dot, const MultiplyRow *row);

// The columns of the result that one wgmma gives.
int wgmma_columns(Op dot);
// How wgmma would read operand 0 or 1 from such a buffer; false if it cannot.
bool wgmma_operand_format(Op dot, Type memdesc, int index, MatrixFormat *format);
// Whether each block has the rows of A, or the columns of B, for its part of the result.
bool is_in_own_block(Op dot, Type memdesc, int index);
