// What the combiner of a reduction or a scan does.
#pragma once

#include "ir/ir.h"

// Whether the combiner is one commutative op for each operand, and nothing else.
bool is_symmetric(Op op);
// That op, if there is one operand; otherwise null.
Op only_combining_op(Op op);
