// What a copy to shared memory needs in order to be truly asynchronous.
#pragma once

#include "ir/ir.h"

enum { MIN_COPY_BYTES = 4 };

// cp.async fills what is masked off with zero bits, which -0.0 is not. `other` may be null.
bool fills_with_zero_bits(Value other);
