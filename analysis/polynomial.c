#include "analysis/polynomial.h"

#include "utils/bits.h"

// Room for a term for each bit of a tensor's index, and as many again.
enum { MAX_TERMS = 48 };
#define MAX_COEFFICIENT ((int64_t)1 << 40)

static const Polynomial TOO_LARGE = {.is_too_large = true};

int monomial_degree(Monomial m) {
  int degree = 0;
  while (degree < MAX_DEGREE && m.of[degree]) degree++;
  return degree;
}

int monomial_compare(Monomial a, Monomial b) {
  for (int i = 0; i < MAX_DEGREE; i++)
    if (a.of[i] != b.of[i]) return a.of[i] - b.of[i];
  return 0;
}

Monomial monomial_times(Monomial m, int unknown) {
  int at = monomial_degree(m);
  for (; at > 0 && m.of[at - 1] < unknown; at--) m.of[at] = m.of[at - 1];
  m.of[at] = unknown;
  return m;
}

// A sum in the making.
typedef struct Sum {
  Term at[MAX_TERMS];
  int count;
  bool is_too_large;
} Sum;

static void accumulate(Sum *sum, __int128 coefficient, Monomial monomial) {
  int at = sum->count;
  while (at > 0 && monomial_compare(sum->at[at - 1].monomial, monomial) >= 0) at--;
  bool is_new = at == sum->count || monomial_compare(sum->at[at].monomial, monomial) != 0;
  if (!is_new) coefficient += sum->at[at].coefficient;
  sum->is_too_large |= coefficient > MAX_COEFFICIENT || coefficient < -MAX_COEFFICIENT ||
                       (is_new && sum->count == MAX_TERMS);
  if (sum->is_too_large) return;
  for (int i = sum->count; is_new && i > at; i--) sum->at[i] = sum->at[i - 1];
  sum->count += is_new;
  sum->at[at] = (Term){(int64_t)coefficient, monomial};
}

static Polynomial finish(Arena *arena, Sum *sum) {
  if (sum->is_too_large) return TOO_LARGE;
  int count = 0;
  FOR_EACH (term, *sum)
    if (term->coefficient) sum->at[count++] = *term;
  return (Polynomial){{arena_copy(arena, sum->at, count, sizeof(Term)), count}};
}

Polynomial polynomial_term(Arena *arena, int64_t coefficient, Monomial monomial) {
  Sum sum = {0};
  accumulate(&sum, coefficient, monomial);
  return finish(arena, &sum);
}

Polynomial polynomial_add(Arena *arena, Polynomial a, int64_t factor, Polynomial b) {
  Sum sum = {.is_too_large = a.is_too_large || b.is_too_large};
  FOR_EACH (term, a.terms) accumulate(&sum, term->coefficient, term->monomial);
  FOR_EACH (term, b.terms) accumulate(&sum, (__int128)factor * term->coefficient, term->monomial);
  return finish(arena, &sum);
}

Polynomial polynomial_multiply(Arena *arena, Polynomial a, Polynomial b) {
  if (polynomial_degree(a) + polynomial_degree(b) > MAX_DEGREE) return TOO_LARGE;
  Sum sum = {.is_too_large = a.is_too_large || b.is_too_large};
  FOR_EACH (x, a.terms)
    FOR_EACH (y, b.terms) {
      Monomial product = x->monomial;
      for (int i = 0; i < monomial_degree(y->monomial); i++)
        product = monomial_times(product, y->monomial.of[i]);
      accumulate(&sum, (__int128)x->coefficient * y->coefficient, product);
    }
  return finish(arena, &sum);
}

int64_t polynomial_coefficient(Polynomial p, Monomial monomial) {
  FOR_EACH (term, p.terms)
    if (monomial_compare(term->monomial, monomial) == 0) return term->coefficient;
  return 0;
}

int polynomial_degree(Polynomial p) {
  int degree = 0;
  FOR_EACH (term, p.terms) degree = MAX(degree, monomial_degree(term->monomial));
  return degree;
}

bool polynomial_equal(Polynomial a, Polynomial b) {
  if (a.is_too_large || b.is_too_large || a.terms.count != b.terms.count) return false;
  FOR_EACH (term, a.terms)
    if (polynomial_coefficient(b, term->monomial) != term->coefficient) return false;
  return true;
}
