// Computes at run time what an analysis has worked out symbolically.
#pragma once

#include "analysis/symbolic.h"
#include "ir/builder.h"

// As an i64. Its unknowns must be scalars and final trips that are at hand.
Value build_polynomial(Builder *b, const Symbolic *symbolic, Polynomial p);
