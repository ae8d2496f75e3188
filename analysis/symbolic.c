#include "analysis/symbolic.h"

#include "dialects/ops.h"
#include "ir/rewrite.h"
#include "utils/bits.h"

#include <math.h>

// Narrower integers wrap too soon to be polynomials.
enum { MIN_BITS = 32 };
// Deeper expressions are unknowns, which also ends the cycles that unreachable blocks may have.
enum { MAX_DEPTH = 128 };
// Leaves room in a term for an index bit and a trip.
enum { MAX_SCALAR_DEGREE = MAX_DEGREE - 1 };

struct Symbolic {
  Arena *arena;
  VEC(Unknown) unknowns; // Index bit i has the number i + 1.
  Map values;
  Map trips; // A loop's TRIP. Its FINAL_TRIP has the next number.
  int depth;
  bool has_pointer_casts; // So that some offset may count smaller elements.
  // While a loop's body is searched for an argument's increment, what is found in it is kept apart.
  Op searched;
  Map trial;
};

Symbolic *symbolic_new(Arena *arena) {
  Symbolic *s = NEW(arena, Symbolic, 1);
  *s = (Symbolic){arena, .values.arena = arena, .trips.arena = arena};
  for (int bit = -1; bit < MAX_TENSOR_BITS; bit++)
    PUSH(arena, s->unknowns, (Unknown){INDEX_BIT, bit});
  return s;
}

Unknown symbolic_unknown(const Symbolic *s, int number) { return s->unknowns.at[number]; }

static Polynomial lone(Symbolic *s, int number) {
  return polynomial_term(s->arena, 1, (Monomial){{number}});
}

static int new_unknown(Symbolic *s, Value value) {
  PUSH(s->arena, s->unknowns, (Unknown){is_tensor(type_of(value)) ? ELEMENT : SCALAR, 0, value});
  return s->unknowns.count - 1;
}

static Polynomial keep(Symbolic *s, Map *map, Value value, Polynomial p) {
  map_put(map, value.ptr, arena_copy(s->arena, &p, 1, sizeof p));
  return p;
}

// Loops

static int trip_number(Symbolic *s, Op loop) {
  const int *known = map_get(&s->trips, loop.ptr);
  if (known) return *known;
  int number = s->unknowns.count;
  PUSH(s->arena, s->unknowns, (Unknown){TRIP, .loop = loop});
  PUSH(s->arena, s->unknowns, (Unknown){FINAL_TRIP, .loop = loop});
  map_put(&s->trips, loop.ptr, arena_copy(s->arena, &number, 1, sizeof number));
  return number;
}

Polynomial symbolic_final_trip(Symbolic *s, Op loop) {
  Polynomial length = polynomial_add(s->arena, symbolic_value(s, scf_for_upper_bound(loop)), -1,
                                     symbolic_value(s, scf_for_lower_bound(loop)));
  int64_t step, span = polynomial_coefficient(length, (Monomial){0});
  if (span > 0 && !polynomial_degree(length) && match_int(scf_for_step(loop), &step) && step > 0)
    return polynomial_constant(s->arena, (span - 1) / step);
  return lone(s, trip_number(s, loop) + 1);
}

static Polynomial progression(Symbolic *s, Op loop, Value first, Polynomial increment) {
  Polynomial advance = polynomial_multiply(s->arena, increment, lone(s, trip_number(s, loop)));
  return polynomial_add(s->arena, symbolic_value(s, first), 1, advance);
}

static bool is_invariant(const Symbolic *s, Polynomial p, Op loop) {
  FOR_EACH (term, p.terms)
    for (int i = 0; i < monomial_degree(term->monomial); i++) {
      Value value = s->unknowns.at[term->monomial.of[i]].value;
      if (exists(value) && value_is_defined_inside(value, loop)) return false;
    }
  return true;
}

static const Polynomial UNKNOWN = {.is_too_large = true};

// An argument that each iteration moves by the same amount.
static Polynomial of_carried(Symbolic *s, Op loop, Value argument, Value first, Value next) {
  Op outer_searched = s->searched;
  Map outer_trial = s->trial;
  s->searched = loop;
  s->trial = (Map){.arena = s->arena};
  Polynomial now = symbolic_value(s, argument);
  Polynomial increment = polynomial_add(s->arena, symbolic_value(s, next), -1, now);
  s->searched = outer_searched;
  s->trial = outer_trial;
  return is_invariant(s, increment, loop) ? progression(s, loop, first, increment) : UNKNOWN;
}

static bool is_on_trial(const Symbolic *s, Value value) {
  return exists(s->searched) && value_is_defined_inside(value, s->searched);
}

static Polynomial of_argument(Symbolic *s, Value argument) {
  Block block = value_block(argument);
  Op loop = block_parent(block);
  int index = value_index(argument);
  if (op_kind(loop) == OP_SCF_WHILE && same(block, op_body(loop, 1)))
    return symbolic_value(s, op_operand(last_op(op_body(loop, 0)), index + 1));
  if (is_on_trial(s, argument)) return UNKNOWN;
  if (op_kind(loop) == OP_SCF_WHILE)
    return of_carried(s, loop, argument, op_operand(loop, index),
                      op_operand(last_op(op_body(loop, 1)), index));
  if (op_kind(loop) != OP_SCF_FOR) return UNKNOWN;
  if (index == 0)
    return progression(s, loop, scf_for_lower_bound(loop), symbolic_value(s, scf_for_step(loop)));
  return of_carried(s, loop, argument, scf_for_init_args(s->arena, loop).at[index - 1],
                    op_operand(last_op(block), index - 1));
}

// Shapes

static int first_bit(const Shape *shape, int dim) {
  int bit = 0;
  for (int inner = dim + 1; inner < shape->rank; inner++) bit += floor_log2(shape->size[inner]);
  return bit;
}

// An element that was unknown is now another one.
Polynomial symbolic_rearranged(Symbolic *s, Polynomial operand, Op op) {
  Attr order = op_kind(op) == OP_TT_TRANS ? tt_trans_order(op) : NO_ATTR;
  Shape from = shape_of(operand_type(op, 0)), to = shape_of(result_type(op, 0));
  int moved[MAX_TENSOR_BITS] = {0};
  for (int dim = 0; dim < to.rank; dim++) {
    int source = exists(order) ? (int)attr_int_item(order, dim) : dim;
    for (int bit = 0; bit < floor_log2(from.size[source]); bit++)
      moved[first_bit(&from, source) + bit] = first_bit(&to, dim) + bit;
  }
  Polynomial result = {.is_too_large = operand.is_too_large};
  FOR_EACH (term, operand.terms) {
    Monomial monomial = {0};
    for (int i = 0; i < monomial_degree(term->monomial); i++) {
      int number = term->monomial.of[i];
      Unknown unknown = s->unknowns.at[number];
      if (unknown.kind == INDEX_BIT) number = moved[unknown.bit] + 1;
      if (unknown.kind == ELEMENT) number = new_unknown(s, op_result(op, 0));
      monomial = monomial_times(monomial, number);
    }
    result =
        polynomial_add(s->arena, result, term->coefficient, polynomial_term(s->arena, 1, monomial));
  }
  return result;
}

static Polynomial of_range(Symbolic *s, Op range) {
  Polynomial p = polynomial_constant(s->arena, tt_make_range_start(range));
  for (int bit = 0; bit < floor_log2(element_count(result_type(range, 0))); bit++)
    p = polynomial_add(s->arena, p, (int64_t)1 << bit, lone(s, bit + 1));
  return p;
}

// Arithmetic

static Polynomial of_sum(Symbolic *s, Op op, int64_t factor) {
  Polynomial left = symbolic_value(s, op_operand(op, 0));
  return polynomial_add(s->arena, left, factor, symbolic_value(s, op_operand(op, 1)));
}

static Polynomial of_product(Symbolic *s, Op op) {
  Polynomial left = symbolic_value(s, op_operand(op, 0));
  Polynomial p = polynomial_multiply(s->arena, left, symbolic_value(s, op_operand(op, 1)));
  return is_tensor(result_type(op, 0)) || polynomial_degree(p) <= MAX_SCALAR_DEGREE ? p : UNKNOWN;
}

static Polynomial of_result(Symbolic *s, Op op) {
  int64_t shift;
  s->has_pointer_casts |= op_kind(op) == OP_TT_INT_TO_PTR ||
                          (op_kind(op) == OP_TT_BITCAST && type_holds_pointers(result_type(op, 0)));
  switch (op_kind(op)) {
  case OP_TT_MAKE_RANGE: return of_range(s, op);
  case OP_ARITH_ADDI: return of_sum(s, op, 1);
  case OP_ARITH_SUBI: return of_sum(s, op, -1);
  case OP_TT_ADDPTR:
    return of_sum(s, op, ceil_div(element_bits(pointee_type(result_type(op, 0))), 8));
  case OP_ARITH_MULI: return of_product(s, op);
  case OP_ARITH_SHLI:
    if (!match_int(op_operand(op, 1), &shift) || shift < 0 || shift >= MIN_BITS) return UNKNOWN;
    return polynomial_add(s->arena, (Polynomial){0}, (int64_t)1 << shift,
                          symbolic_value(s, op_operand(op, 0)));
  case OP_TT_BROADCAST:
  case OP_TT_TRANS: return symbolic_rearranged(s, symbolic_value(s, op_operand(op, 0)), op);
  case OP_TT_RESHAPE:
    return tt_reshape_allow_reorder(op) ? UNKNOWN : symbolic_value(s, op_operand(op, 0));
  case OP_ARITH_BITCAST:
  case OP_ARITH_EXTSI:
  case OP_ARITH_EXTUI:
  case OP_TT_BITCAST:
  case OP_TT_EXPAND_DIMS:
  case OP_TT_INT_TO_PTR:
  case OP_TT_PTR_TO_INT:
  case OP_TT_SPLAT:
  case OP_TTG_CONVERT_LAYOUT:
    if (is_float(element_type(operand_type(op, 0)))) return UNKNOWN;
    return element_bits(operand_type(op, 0)) < MIN_BITS ? UNKNOWN
                                                        : symbolic_value(s, op_operand(op, 0));
  default: return UNKNOWN;
  }
}

static Polynomial work_out(Symbolic *s, Value value) {
  int64_t constant;
  int bits = element_bits(type_of(value));
  if (bits > 1 && match_int(value, &constant)) return polynomial_constant(s->arena, constant);
  if (bits < MIN_BITS || s->depth > MAX_DEPTH) return UNKNOWN;
  return exists(defining_op(value)) ? of_result(s, defining_op(value)) : of_argument(s, value);
}

Polynomial symbolic_value(Symbolic *s, Value value) {
  Map *kept = is_on_trial(s, value) ? &s->trial : &s->values;
  const Polynomial *known = map_get(kept, value.ptr);
  if (known) return *known;
  s->depth++;
  Polynomial p = work_out(s, value);
  s->depth--;
  return keep(s, kept, value, p.is_too_large ? lone(s, new_unknown(s, value)) : p);
}

// Wrapping

static bool is_lone(Polynomial p) {
  return p.terms.count == 1 && p.terms.at->coefficient == 1 &&
         monomial_degree(p.terms.at->monomial) == 1;
}

// Whether it has only index bits, and stays within 32 bits.
static bool is_small_range(const Symbolic *s, Polynomial p) {
  double most = 0;
  FOR_EACH (term, p.terms) {
    for (int i = 0; i < monomial_degree(term->monomial); i++)
      if (s->unknowns.at[term->monomial.of[i]].kind != INDEX_BIT) return false;
    most += fabs((double)term->coefficient);
  }
  return most <= INT32_MAX;
}

// Whether the value is its polynomial, because all arithmetic that could wrap has 64 bits.
static bool is_exact(Symbolic *s, Value value, int *steps_left) {
  Polynomial p = symbolic_value(s, value);
  Op op = defining_op(value);
  if (element_bits(type_of(value)) <= MIN_BITS) return is_lone(p) || is_small_range(s, p);
  if (is_lone(p) && same(s->unknowns.at[p.terms.at->monomial.of[0]].value, value)) return true;
  if (!exists(op) || op_kind(op) == OP_ARITH_EXTUI || --*steps_left < 0) return false;
  for (int i = 0; i < operand_count(op); i++)
    if (!is_exact(s, op_operand(op, i), steps_left)) return false;
  return true;
}

bool symbolic_is_exact(Symbolic *s, Value value) { return is_exact(s, value, &(int){MAX_DEPTH}); }

int64_t symbolic_period(Symbolic *s, Value pointers) {
  if (symbolic_is_exact(s, pointers)) return NEVER_WRAPS;
  int64_t bytes = ceil_div(element_bits(pointee_type(type_of(pointers))), 8);
  return (s->has_pointer_casts ? 1 : bytes) << MIN_BITS;
}
