// Integer arithmetic that folds as it is emitted. A thread's indices differ from one another by
// constants, so sums are kept in the form `x + constant`: all of them then share one `x`.
#include "codegen/emit/emit.h"

#include "utils/bits.h"

static int bits_of(Value x) { return number_bits(type_of(x)); }

static Value like(Emitter *e, Value model, uint64_t value) {
  return emit_int(e, type_of(model), (int64_t)value);
}

// Zero-extended.
static bool constant_bits(Value x, uint64_t *found) {
  int64_t value = 0;
  bool is_constant = emitted_int(x, &value);
  *found = (uint64_t)value & low_mask(bits_of(x));
  return is_constant;
}

typedef struct Sum {
  Value variable; // Null for a constant.
  uint64_t constant;
} Sum;

static Sum as_sum(Value x) {
  uint64_t constant = 0;
  if (constant_bits(x, &constant)) return (Sum){NO_VALUE, constant};
  Op add = emitted_by(x, LLVM_ADD);
  if (exists(add) && constant_bits(op_operand(add, 1), &constant))
    return (Sum){op_operand(add, 0), constant};
  return (Sum){x, 0};
}

static Value emit_sum(Emitter *e, Value model, Sum sum) {
  Value constant = like(e, model, sum.constant);
  if (!exists(sum.variable)) return constant;
  return emitted_is(constant, 0) ? sum.variable : emit_binary(e, LLVM_ADD, sum.variable, constant);
}

Value emit_add(Emitter *e, Value x, Value y) {
  Sum a = as_sum(x), b = as_sum(y);
  if (exists(b.variable))
    a.variable = exists(a.variable) ? emit_binary(e, LLVM_ADD, a.variable, b.variable) : b.variable;
  return emit_sum(e, x, (Sum){a.variable, a.constant + b.constant});
}

Value emit_sub(Emitter *e, Value x, Value y) {
  uint64_t constant = 0;
  if (constant_bits(y, &constant)) return emit_add(e, x, like(e, x, -constant));
  Sum a = as_sum(x), b = as_sum(y);
  if (!exists(a.variable)) return emit_binary(e, LLVM_SUB, x, y);
  return emit_sum(e, x,
                  (Sum){emit_binary(e, LLVM_SUB, a.variable, b.variable), a.constant - b.constant});
}

// Puts a constant operand of a commutative op second; returns whether there is one.
static bool constant_second(Value *x, Value *y, uint64_t *constant) {
  if (constant_bits(*y, constant)) return true;
  if (!constant_bits(*x, constant)) return false;
  Value first = *x;
  *x = *y;
  *y = first;
  return true;
}

Value emit_mul(Emitter *e, Value x, Value y) {
  uint64_t factor = 0;
  if (!constant_second(&x, &y, &factor)) return emit_binary(e, LLVM_MUL, x, y);
  if (factor <= 1) return factor ? x : y;
  Sum sum = as_sum(x);
  if (exists(sum.variable)) sum.variable = emit_binary(e, LLVM_MUL, sum.variable, y);
  return emit_sum(e, x, (Sum){sum.variable, sum.constant * factor});
}

Value emit_and(Emitter *e, Value x, Value y) {
  uint64_t mask = 0, other = 0;
  if (constant_second(&x, &y, &mask)) {
    if (constant_bits(x, &other)) return like(e, x, other & mask);
    if (mask == 0 || mask == low_mask(bits_of(x))) return mask ? x : y;
  }
  return same(x, y) ? x : emit_binary(e, LLVM_AND, x, y);
}

Value emit_or(Emitter *e, Value x, Value y) {
  uint64_t mask = 0, other = 0;
  if (constant_second(&x, &y, &mask)) {
    if (constant_bits(x, &other)) return like(e, x, other | mask);
    if (mask == 0 || mask == low_mask(bits_of(x))) return mask ? y : x;
  }
  return same(x, y) ? x : emit_binary(e, LLVM_OR, x, y);
}

Value emit_xor(Emitter *e, Value x, Value y) {
  uint64_t mask = 0, other = 0;
  if (constant_second(&x, &y, &mask)) {
    if (constant_bits(x, &other)) return like(e, x, other ^ mask);
    if (mask == 0) return x;
  }
  return emit_binary(e, LLVM_XOR, x, y);
}

Value emit_not(Emitter *e, Value x) { return emit_xor(e, x, like(e, x, UINT64_MAX)); }

Value emit_mask(Emitter *e, Value x, uint64_t mask) { return emit_and(e, x, like(e, x, mask)); }

Value emit_shift(Emitter *e, Value x, int count) {
  uint64_t constant = 0;
  int distance = count < 0 ? -count : count;
  if (count == 0) return x;
  if (distance >= bits_of(x)) return like(e, x, 0);
  if (constant_bits(x, &constant))
    return like(e, x, count < 0 ? constant >> distance : constant << distance);
  return emit_binary(e, count < 0 ? LLVM_LSHR : LLVM_SHL, x, like(e, x, (uint64_t)distance));
}

Value emit_resize(Emitter *e, Value x, Type to, bool is_signed) {
  uint64_t constant = 0;
  if (same(type_of(x), to)) return x;
  if (constant_bits(x, &constant))
    return emit_int(e, to, is_signed ? sign_extend(constant, bits_of(x)) : (int64_t)constant);
  if (number_bits(to) < bits_of(x)) return emit_convert(e, LLVM_TRUNC, x, to);
  return emit_convert(e, is_signed ? LLVM_SEXT : LLVM_ZEXT, x, to);
}

static bool compare(Comparison comparison, uint64_t x, uint64_t y, int bits) {
  bool is_signed = comparison >= IS_SLT && comparison <= IS_SGE;
  bool less = is_signed ? sign_extend(x, bits) < sign_extend(y, bits) : x < y;
  switch (comparison) {
  case IS_EQ: return x == y;
  case IS_NE: return x != y;
  case IS_SLT:
  case IS_ULT: return less;
  case IS_SLE:
  case IS_ULE: return less || x == y;
  case IS_SGT:
  case IS_UGT: return !less && x != y;
  default: return !less;
  }
}

Value emit_icmp(Emitter *e, Comparison comparison, Value x, Value y) {
  uint64_t a = 0, b = 0;
  if (constant_bits(x, &a) && constant_bits(y, &b))
    return emit_bool(e, compare(comparison, a, b, bits_of(x)));
  return emit_value(e, (Instruction){LLVM_ICMP, TYPES(e->i1), VALUES(x, y),
                                     ATTRS({"predicate", attr_int(e->i64, comparison)})});
}

// llvm.fcmp numbers its predicates as arith.cmpf does.
Value emit_fcmp(Emitter *e, CmpFPredicate predicate, Value x, Value y) {
  return emit_value(e, (Instruction){LLVM_FCMP, TYPES(e->i1), VALUES(x, y),
                                     ATTRS({"predicate", attr_int(e->i64, predicate)})});
}

Value emit_bits_equal(Emitter *e, Value x, uint64_t mask, uint64_t expected) {
  return emit_icmp(e, IS_EQ, emit_mask(e, x, mask), like(e, x, expected));
}

Value emit_select(Emitter *e, Value condition, Value if_true, Value if_false) {
  int64_t known = 0;
  if (emitted_int(condition, &known)) return known ? if_true : if_false;
  if (same(if_true, if_false)) return if_true;
  return emit_value(
      e, (Instruction){LLVM_SELECT, TYPES(type_of(if_true)), VALUES(condition, if_true, if_false)});
}

Value emit_offset(Emitter *e, Value pointer, Value index, int stride) {
  if (emitted_is(index, 0)) return pointer;
  const int32_t dynamic_index = INT32_MIN;
  NamedAttrs attrs = ATTRS({"rawConstantIndices", attr_i32_array(e->b.context, &dynamic_index, 1)},
                           {"elem_type", attr_type(int_type(e->b.context, 8 * stride))});
  return emit_value(
      e, (Instruction){LLVM_GEP, TYPES(type_of(pointer)), VALUES(pointer, index), attrs});
}
