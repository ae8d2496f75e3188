// --max-tile-bytes, which spares an autotuner the wait for a kernel that would mostly spill.
#pragma once

#include "ir/ir.h"

// Refuses the first dot whose operands take more than `limit` bytes in each block. Such a dot can
// be taken in slices, but it compiles slowly and mostly spills, so an autotuner passes over it.
// `num_ctas` may be 0, for the module's.
bool check_tiles(Op module, int limit, int num_ctas);
