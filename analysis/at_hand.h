// Whether an op placed before `place` could use an unknown, or all those of a polynomial.
#pragma once

#include "analysis/symbolic.h"

bool is_at_hand(Unknown unknown, Op place);
bool is_polynomial_at_hand(const Symbolic *symbolic, Polynomial p, Op place);
