// The integer ops that LLVM leaves undefined for some operands. A division by zero would let it
// assume that the divisor is not zero, even in a test for just that, and a shift by too much would
// poison all that it reaches. So operands are made safe, unless their facts show that they are.
#include "analysis/alignment.h"
#include "codegen/lower/elementwise.h"
#include "utils/bits.h"

static bool may_be(const Facts *x, int64_t value) { return x->min <= value && value <= x->max; }

static bool fits_in_a_word(const Facts *x) { return x->min >= INT32_MIN && x->max <= INT32_MAX; }

static bool is_signed_division(OpKind kind) {
  return kind != OP_ARITH_DIVUI && kind != OP_ARITH_REMUI && kind != OP_ARITH_CEILDIVUI;
}

Hazards hazards_of(const Lowering *l, Op op) {
  if (operand_count(op) != 2) return (Hazards){0};
  Facts x = value_facts(l->alignments, op_operand(op, 0));
  Facts y = value_facts(l->alignments, op_operand(op, 1));
  int bits = element_bits(operand_type(op, 0));
  return (Hazards){.divides_by_zero = may_be(&y, 0),
                   .quotient_overflows = may_be(&y, -1) && x.min == (int64_t)~low_mask(bits - 1),
                   .shifts_too_far = y.min < 0 || y.max >= bits,
                   .is_needlessly_wide =
                       bits == 64 && fits_in_a_word(&x) && x.min > INT32_MIN && fits_in_a_word(&y)};
}

// Zero becomes 1, and so does -1, whose sign the quotient gets afterwards. Most divisors are the
// same for all of a thread's elements, so this is done once.
static Value safe_divisor(Emitter *e, Value y, Hazards hazards) {
  Value one = emit_int(e, type_of(y), 1);
  if (hazards.quotient_overflows)
    return emit_select(e, emit_icmp(e, IS_ULE, emit_add(e, y, one), one), one, y);
  return hazards.divides_by_zero ? emit_binary(e, LLVM_UMAX, y, one) : y;
}

// An inexact quotient was truncated, so it is one off when its sign is that of the direction
// wanted.
static Value round_quotient(Emitter *e, OpKind kind, Value x, Value y, Value quotient) {
  Type type = type_of(x);
  Value is_off = emit_icmp(e, IS_NE, emit_mul(e, quotient, y), x);
  if (kind != OP_ARITH_CEILDIVUI) {
    Comparison sign = kind == OP_ARITH_FLOORDIVSI ? IS_SLT : IS_SGE;
    is_off = emit_and(e, is_off, emit_icmp(e, sign, emit_xor(e, x, y), emit_zero(e, type)));
  }
  return emit_add(e, quotient, emit_resize(e, is_off, type, kind == OP_ARITH_FLOORDIVSI));
}

Value emit_division(Emitter *e, OpKind kind, Value x, Value y, Hazards hazards) {
  Type type = type_of(x);
  // PTX calls a routine to divide 64 bits.
  if (hazards.is_needlessly_wide && is_signed_division(kind) && same(type, e->i64)) {
    Value narrow = emit_division(e, kind, emit_resize(e, x, e->i32, true),
                                 emit_resize(e, y, e->i32, true), hazards);
    return emit_resize(e, narrow, type, true);
  }
  // One bit has no safe signed divisor, and divides the same way without a sign.
  bool is_signed = is_signed_division(kind) && !same(type, e->i1);
  hazards.quotient_overflows &= is_signed;
  Value divisor = safe_divisor(e, y, hazards);
  if (kind == OP_ARITH_REMSI || kind == OP_ARITH_REMUI)
    return emit_binary(e, is_signed ? LLVM_SREM : LLVM_UREM, x, divisor);

  Value quotient = emit_binary(e, is_signed ? LLVM_SDIV : LLVM_UDIV, x, divisor);
  if (hazards.quotient_overflows) {
    Value sign = emit_select(e, emit_icmp(e, IS_EQ, y, divisor), emit_int(e, type, 1), y);
    quotient = emit_mul(e, quotient, sign);
  }
  bool truncates = kind == OP_ARITH_DIVSI || kind == OP_ARITH_DIVUI;
  return truncates ? quotient : round_quotient(e, kind, x, y, quotient);
}

// As in PTX, a shift by the width or more leaves only the fill, so LLVM makes one instruction of
// the select below. LLVM 22 misses that for a signed shift, and for 64 bits it forgets the count's
// high half.
Value emit_variable_shift(Emitter *e, Opcode shift, Value x, Value count, Hazards hazards) {
  if (!hazards.shifts_too_far) return emit_binary(e, shift, x, count);
  Value most = emit_int(e, type_of(x), number_bits(type_of(x)) - 1);
  if (shift == LLVM_ASHR && same(type_of(x), e->i32))
    return emit_binary(e, PTX_SHR_SIGNED, x, count);
  if (shift == LLVM_ASHR) return emit_binary(e, shift, x, emit_binary(e, LLVM_UMIN, count, most));
  if (same(type_of(x), e->i64)) {
    count = emit_binary(e, LLVM_UMIN, count, emit_int(e, e->i64, 64));
    return emit_binary(e, shift == LLVM_SHL ? PTX_SHL_64 : PTX_SHR_64, x,
                       emit_resize(e, count, e->i32, false));
  }
  return emit_select(e, emit_icmp(e, IS_UGT, count, most), emit_zero(e, type_of(x)),
                     emit_binary(e, shift, x, count));
}
