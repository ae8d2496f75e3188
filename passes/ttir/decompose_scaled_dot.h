// The parts from which a tt.dot_scaled without layouts is rebuilt as a plain dot.
#pragma once

#include "dialects/tt/scaled_dot.h"

// As scaled_operand, but kernels pass ones for an operand that has no scales.
ScaledOperand without_unit_scales(Op dot, int index);
// Every number of the format is a multiple of two to this power.
int least_exponent(ScaledFormat format);

// The elements in the float type `to`, without their scales.
Value decode_elements(Builder *b, const ScaledOperand *operand, Scalar to);
// The powers of two that bytes of e8m0 stand for, rounded to the float type `to`.
Value decode_exponents(Builder *b, Value bytes, Scalar to);
// Repeats each scale over its run of K.
Value spread_scales(Builder *b, const ScaledOperand *operand, Value scales);
