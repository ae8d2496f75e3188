#include "passes/tma/affine.h"

#include "dialects/hints.h"
#include "passes/compare.h"
#include "passes/loops.h"
#include "passes/schedule/loop_slice.h"
#include "passes/ttir/window.h"

// Which tensors have a form

// TUNING: bounds the search; no address takes this many ops.
enum { MAX_VALUES = 256 };
// A tensor is described by a bit for each dimension along which it changes, or by this.
enum { NO_FORM = -1 };

typedef struct Survey {
  Map known;
  bool follows_loops;
} Survey;

static int changing_dims(Survey *s, Value tensor);

static bool is_index(Type type) { return element_bits(type) == 32 || element_bits(type) == 64; }

static bool is_ordering(Op comparison) {
  return arith_cmpi_predicate(comparison) != CMPI_EQ && arith_cmpi_predicate(comparison) != CMPI_NE;
}

static int dims_of_carried(Survey *s, Value argument) {
  if (!s->follows_loops || op_kind(block_parent(value_block(argument))) != OP_SCF_FOR)
    return NO_FORM;
  Carried carried = carried_as(argument);
  Op step = defining_op(carried.next);
  bool advances = (op_kind(step) == OP_TT_ADDPTR || op_kind(step) == OP_ARITH_ADDI) &&
                  same(op_operand(step, 0), argument) && changing_dims(s, op_operand(step, 1)) == 0;
  return advances ? changing_dims(s, carried.initial) : NO_FORM;
}

static int dims_of_elementwise(Survey *s, Op op) {
  if (op_kind(op) == OP_ARITH_SELECT && changing_dims(s, op_operand(op, 0)) == 0)
    return changing_dims(s, op_operand(op, 1));
  int any = 0;
  for (int i = 0; i < operand_count(op); i++) any |= changing_dims(s, op_operand(op, i));
  if (any == 0 || any == NO_FORM) return any;
  if (!is_index(operand_type(op, operand_count(op) - 1))) return NO_FORM;
  int left = changing_dims(s, op_operand(op, 0));
  int right = changing_dims(s, op_operand(op, operand_count(op) - 1));
  switch (op_kind(op)) {
  case OP_ARITH_ADDI:
  case OP_TT_ADDPTR:
  case OP_ARITH_EXTSI: return any;
  case OP_ARITH_TRUNCI: return is_index(result_type(op, 0)) ? any : NO_FORM;
  case OP_ARITH_MULI: return left && right ? NO_FORM : any;
  case OP_ARITH_SUBI:
  case OP_ARITH_REMSI:
  case OP_ARITH_MINSI: return right ? NO_FORM : any;
  case OP_ARITH_CMPI: return is_ordering(op) ? 0 : NO_FORM;
  default: return NO_FORM;
  }
}

static int find_changing_dims(Survey *s, Value tensor) {
  Op op = defining_op(tensor);
  if (!is_tensor(type_of(tensor)) || exists(uniform_constant(tensor))) return 0;
  if (rank_of(type_of(tensor)) > AFFINE_RANK) return NO_FORM;
  if (!exists(op)) return dims_of_carried(s, tensor);
  if (!is_index_arithmetic(op) || op_kind(op) == OP_TT_ELEMENTWISE_INLINE_ASM) return NO_FORM;
  switch (op_kind(op)) {
  case OP_TT_MAKE_RANGE: return 1;
  case OP_TT_SPLAT:
  case OP_TT_BROADCAST: return changing_dims(s, op_operand(op, 0));
  case OP_TT_EXPAND_DIMS: {
    int dims = changing_dims(s, op_operand(op, 0));
    return dims == NO_FORM ? NO_FORM : dims << (tt_expand_dims_axis(op) == 0);
  }
  default: return op_is_elementwise(op) ? dims_of_elementwise(s, op) : NO_FORM;
  }
}

static int changing_dims(Survey *s, Value tensor) {
  int *dims = map_get(&s->known, tensor.ptr);
  if (dims) return *dims;
  if (s->known.count > MAX_VALUES) return NO_FORM;
  map_put(&s->known, tensor.ptr, dims = NEW(s->known.arena, int, 1));
  *dims = NO_FORM;
  return *dims = find_changing_dims(s, tensor);
}

bool is_affine(Arena *arena, Value tensor, bool follows_loops) {
  return changing_dims(&(Survey){{.arena = arena}, follows_loops}, tensor) != NO_FORM;
}

// Building the forms

static Value build_i64(Builder *b, int64_t number) {
  return build_int(b, int_type(b->context, 64), number);
}

AffineBuilder affine_builder(Builder *b) {
  return (AffineBuilder){b, build_int(b, int_type(b->context, 1), true), {.arena = b->arena}};
}

void affine_require(AffineBuilder *builder, Value condition) {
  builder->holds = build_arith_andi(builder->b, builder->holds, condition);
}

static bool is_uniform(Affine x) { return !exists(x.steps[0]) && !exists(x.steps[1]); }

static Affine widened(Builder *b, Affine x) {
  Affine wide = {build_as_i64(b, x.origin)};
  for (int dim = 0; dim < AFFINE_RANK; dim++)
    if (exists(x.steps[dim])) wide.steps[dim] = build_as_i64(b, x.steps[dim]);
  return wide;
}

// The least and the greatest element, as i64.
typedef struct Span {
  Value first, last;
} Span;

// Requires that the elements rise, and do not wrap around.
static Span build_span(AffineBuilder *builder, Value tensor) {
  enum { STEP_BITS = 40 }; // No tensor is long enough for such steps to overflow.
  Builder *b = builder->b;
  Affine x = widened(b, build_affine(builder, tensor));
  Span span = {x.origin, x.origin};
  if (is_uniform(x)) return span;
  for (int dim = 0; dim < AFFINE_RANK; dim++) {
    if (!exists(x.steps[dim])) continue;
    affine_require(builder,
                   build_compare(b, CMPI_ULT, x.steps[dim], build_i64(b, 1LL << STEP_BITS)));
    Value count = build_i64(b, dim_size(type_of(tensor), dim) - 1);
    span.last = build_arith_addi(b, span.last, build_arith_muli(b, x.steps[dim], count));
  }
  bool is_narrow = element_bits(type_of(tensor)) == 32;
  affine_require(builder, is_narrow ? build_compare(b, CMPI_SLE, span.last, build_i64(b, INT32_MAX))
                                    : build_compare(b, CMPI_SLE, span.first, span.last));
  return span;
}

static Affine build_widened(AffineBuilder *builder, Value tensor) {
  if (element_bits(type_of(tensor)) < 64) build_span(builder, tensor);
  return widened(builder->b, build_affine(builder, tensor));
}

static void require_below(AffineBuilder *builder, Value low, Value high, bool is_strict,
                          bool is_unsigned) {
  Builder *b = builder->b;
  Span lows = build_span(builder, low), highs = build_span(builder, high);
  affine_require(builder,
                 build_compare(b, is_strict ? CMPI_SLT : CMPI_SLE, lows.last, highs.first));
  if (is_unsigned) affine_require(builder, build_compare(b, CMPI_SGE, lows.first, build_i64(b, 0)));
}

static Affine build_comparison(AffineBuilder *builder, Op op) {
  CmpIPredicate p = arith_cmpi_predicate(op);
  bool is_strict = p == CMPI_SLT || p == CMPI_SGT || p == CMPI_ULT || p == CMPI_UGT;
  bool is_reversed = p == CMPI_SGT || p == CMPI_SGE || p == CMPI_UGT || p == CMPI_UGE;
  require_below(builder, op_operand(op, is_reversed), op_operand(op, !is_reversed), is_strict,
                p >= CMPI_ULT);
  return (Affine){build_int(builder->b, int_type(builder->b->context, 1), true)};
}

static Value build_on_scalars(Builder *b, Op op, Values scalars) {
  Op scalar = build_like(b, op, TYPES(element_type(result_type(op, 0))), scalars);
  drop_hints(scalar);
  return op_result(scalar, 0);
}

// For an op whose origin is the op on its operands' origins.
static Value build_step(Builder *b, Op op, const Affine *of, int dim) {
  Value left = of[0].steps[dim], right = operand_count(op) > 1 ? of[1].steps[dim] : NO_VALUE;
  if (!exists(left) && !exists(right)) return NO_VALUE;
  switch (op_kind(op)) {
  case OP_ARITH_MULI:
    return build_arith_muli(b, exists(left) ? left : right, of[exists(left)].origin);
  case OP_ARITH_TRUNCI: return build_on_scalars(b, op, VALUES(left));
  default: return !exists(right) ? left : !exists(left) ? right : build_arith_addi(b, left, right);
  }
}

static Affine build_elementwise(AffineBuilder *builder, Op op) {
  Builder *b = builder->b;
  OpKind kind = op_kind(op);
  if (kind == OP_ARITH_SELECT) {
    affine_require(builder, build_affine(builder, op_operand(op, 0)).origin);
    return build_affine(builder, op_operand(op, 1));
  }
  Values origins = values_new(b->arena, operand_count(op));
  Affine *of = NEW(b->arena, Affine, origins.count);
  bool changes = false;
  for (int i = 0; i < origins.count; i++) {
    bool is_offset = kind == OP_TT_ADDPTR && i == 1;
    of[i] = build_affine(builder, op_operand(op, i));
    if (is_offset && !is_uniform(of[i])) of[i] = build_widened(builder, op_operand(op, i));
    origins.at[i] = of[i].origin;
    changes |= !is_uniform(of[i]);
  }
  if (changes && kind == OP_ARITH_CMPI) return build_comparison(builder, op);
  if (changes && kind == OP_ARITH_EXTSI) return build_widened(builder, op_operand(op, 0));
  if (changes && (kind == OP_ARITH_REMSI || kind == OP_ARITH_MINSI)) {
    bool divides = kind == OP_ARITH_REMSI;
    require_below(builder, op_operand(op, 0), op_operand(op, 1), divides, divides);
    return of[0];
  }
  return (Affine){build_on_scalars(b, op, origins),
                  {build_step(b, op, of, 0), build_step(b, op, of, 1)}};
}

static Affine build_form(AffineBuilder *builder, Value tensor) {
  Builder *b = builder->b;
  Op op = defining_op(tensor);
  if (!is_tensor(type_of(tensor))) return (Affine){tensor};
  if (exists(uniform_constant(tensor)))
    return (Affine){build_constant(b, element_type(type_of(tensor)), uniform_constant(tensor))};
  switch (op_kind(op)) {
  case OP_TT_MAKE_RANGE: {
    bool rises = dim_size(type_of(tensor), 0) > 1;
    return (Affine){build_i32(b, tt_make_range_start(op)), {rises ? build_i32(b, 1) : NO_VALUE}};
  }
  case OP_TT_SPLAT:
  case OP_TT_BROADCAST: return build_affine(builder, op_operand(op, 0));
  case OP_TT_EXPAND_DIMS: {
    Affine list = build_affine(builder, op_operand(op, 0)), matrix = {list.origin};
    matrix.steps[tt_expand_dims_axis(op) == 0] = list.steps[0];
    return matrix;
  }
  default: return build_elementwise(builder, op);
  }
}

Affine build_affine(AffineBuilder *builder, Value tensor) {
  Affine *form = map_get(&builder->forms, tensor.ptr);
  if (form) return *form;
  form = NEW(builder->b->arena, Affine, 1);
  *form = build_form(builder, tensor);
  map_put(&builder->forms, tensor.ptr, form);
  return *form;
}
