// What a copy to shared memory needs in order to be truly asynchronous.
#pragma once

#include "ir/ir.h"

enum { MIN_COPY_BYTES = 4 };

// Whether the load is in a loop's body and reaches an operand or the scales of a dot there. Such a
// loop copies its tiles ahead, if it can.
bool feeds_dot_in_loop(Op load);

// cp.async fills what is masked off with zero bits, which -0.0 is not. `other` may be null.
bool fills_with_zero_bits(Value other);
