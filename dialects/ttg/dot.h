// A tt.dot as the multiply table sees it.
#pragma once

#include "utils/multiply.h"

Product dot_product(Op dot);
// The row that its layouts call for; null if the target has none.
const MultiplyRow *dot_row(Op dot, const Target *target);
