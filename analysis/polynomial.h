// Polynomials with integer coefficients, over unknowns that are numbered from 1.
#pragma once

#include "utils/vec.h"

#include <stdbool.h>
#include <stdint.h>

enum { MAX_DEGREE = 4 };

// A product of unknowns, from the highest number down and padded with zeros. All zeros is 1.
typedef struct Monomial {
  int of[MAX_DEGREE];
} Monomial;

typedef struct Term {
  int64_t coefficient; // Never 0.
  Monomial monomial;
} Term;

// Never changed once it is made. `(Polynomial){0}` is zero.
typedef struct Polynomial {
  VEC(Term) terms;   // Ordered by monomial, so a constant comes first.
  bool is_too_large; // It had too many terms, factors or digits to keep, and stands for nothing.
} Polynomial;
typedef VEC(Polynomial) Polynomials;

int monomial_degree(Monomial m);
int monomial_compare(Monomial a, Monomial b);
// The degree must be below MAX_DEGREE.
Monomial monomial_times(Monomial m, int unknown);

Polynomial polynomial_term(Arena *arena, int64_t coefficient, Monomial monomial);
static inline Polynomial polynomial_constant(Arena *arena, int64_t value) {
  return polynomial_term(arena, value, (Monomial){0});
}
// a + factor * b
Polynomial polynomial_add(Arena *arena, Polynomial a, int64_t factor, Polynomial b);
Polynomial polynomial_multiply(Arena *arena, Polynomial a, Polynomial b);

int64_t polynomial_coefficient(Polynomial p, Monomial monomial);
int polynomial_degree(Polynomial p);
bool polynomial_equal(Polynomial a, Polynomial b);
