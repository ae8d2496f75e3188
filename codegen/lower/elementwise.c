// Elementwise ops work register by register. This file has those on integers and pointers, and
// sends the rest on: integer_edges.c, casts.c, float_arithmetic.c, user_code.c.
#include "codegen/lower/elementwise.h"

#include "analysis/alignment.h"
#include "analysis/fact_rules.h"
#include "codegen/lower/casts.h"
#include "ir/rewrite.h"

int register_count(Lowering *l, Value result) {
  return layout_register_count(lowered_layout(l, type_of(result)));
}

// Integers and pointers

// The ops that are one llvm op on the same operands.
static Opcode integer_opcode(OpKind kind) {
  switch (kind) {
  case OP_ARITH_SHLI: return LLVM_SHL;
  case OP_ARITH_SHRSI: return LLVM_ASHR;
  case OP_ARITH_SHRUI: return LLVM_LSHR;
  case OP_ARITH_MAXSI: return LLVM_SMAX;
  case OP_ARITH_MAXUI: return LLVM_UMAX;
  case OP_ARITH_MINSI: return LLVM_SMIN;
  case OP_ARITH_MINUI: return LLVM_UMIN;
  case OP_MATH_CTPOP: return LLVM_CTPOP;
  default: return NO_OPCODE;
  }
}

static Value high_product(Emitter *e, Value x, Value y, bool is_signed) {
  int bits = number_bits(type_of(x));
  Type wide = int_type(e->b.context, 2 * bits);
  Value product =
      emit_binary(e, LLVM_MUL, emit_convert(e, is_signed ? LLVM_SEXT : LLVM_ZEXT, x, wide),
                  emit_convert(e, is_signed ? LLVM_SEXT : LLVM_ZEXT, y, wide));
  Value high = emit_binary(e, LLVM_LSHR, product, emit_constant(e, attr_int(wide, bits)));
  return emit_convert(e, LLVM_TRUNC, high, type_of(x));
}

// An intrinsic that is told to define its result for every input.
static Value total_intrinsic(Emitter *e, Opcode opcode, const char *poison_flag, Value x) {
  return emit_value(e, (Instruction){opcode, TYPES(type_of(x)), VALUES(x),
                                     ATTRS({poison_flag, attr_bool(e->b.context, false)})});
}

int pointee_bytes(Type pointer) { return (element_bits(pointee_type(pointer)) + 7) / 8; }

static Value lower_register(Lowering *l, Op op, int result, const Value *in, Hazards hazards) {
  Emitter *e = l->e;
  OpKind kind = op_kind(op);
  Type type = type_of(in[0]);
  if (is_integer_division(kind)) return emit_division(e, kind, in[0], in[1], hazards);
  switch (kind) {
  case OP_ARITH_ADDI: return emit_add(e, in[0], in[1]);
  case OP_ARITH_SUBI: return emit_sub(e, in[0], in[1]);
  case OP_ARITH_MULI: return emit_mul(e, in[0], in[1]);
  case OP_ARITH_ANDI: return emit_and(e, in[0], in[1]);
  case OP_ARITH_ORI: return emit_or(e, in[0], in[1]);
  case OP_ARITH_XORI: return emit_xor(e, in[0], in[1]);
  case OP_ARITH_CMPI: return emit_icmp(e, (Comparison)arith_cmpi_predicate(op), in[0], in[1]);
  case OP_ARITH_SHLI:
  case OP_ARITH_SHRSI:
  case OP_ARITH_SHRUI: return emit_variable_shift(e, integer_opcode(kind), in[0], in[1], hazards);
  case OP_ARITH_ADDUI_EXTENDED: {
    Value sum = emit_add(e, in[0], in[1]);
    return result ? emit_icmp(e, IS_ULT, sum, in[0]) : sum;
  }
  case OP_ARITH_MULSI_EXTENDED:
  case OP_ARITH_MULUI_EXTENDED:
    return result ? high_product(e, in[0], in[1], kind == OP_ARITH_MULSI_EXTENDED)
                  : emit_mul(e, in[0], in[1]);
  case OP_TT_MULHIUI: return high_product(e, in[0], in[1], false);
  case OP_MATH_ABSI: return total_intrinsic(e, LLVM_ABS, "is_int_min_poison", in[0]);
  case OP_MATH_CTLZ: return total_intrinsic(e, LLVM_CTLZ, "is_zero_poison", in[0]);
  case OP_MATH_CTTZ: return total_intrinsic(e, LLVM_CTTZ, "is_zero_poison", in[0]);
  case OP_TT_ADDPTR: return emit_offset(e, in[0], in[1], pointee_bytes(result_type(op, 0)));
  case OP_ARITH_BITCAST:
  case OP_TT_BITCAST:
  case OP_TT_INT_TO_PTR:
  case OP_TT_PTR_TO_INT: return emit_bitcast(e, in[0], lowered_type(l, result_type(op, 0)));
  default:
    return emit_value(
        e, (Instruction){integer_opcode(kind), TYPES(type), {(Value *)in, operand_count(op)}});
  }
}

static bool is_integer_arithmetic(OpKind kind) {
  switch (kind) {
  case OP_ARITH_ADDI:
  case OP_ARITH_SUBI:
  case OP_ARITH_MULI:
  case OP_ARITH_ANDI:
  case OP_ARITH_ORI:
  case OP_ARITH_XORI:
  case OP_ARITH_CMPI:
  case OP_ARITH_ADDUI_EXTENDED:
  case OP_ARITH_MULSI_EXTENDED:
  case OP_ARITH_MULUI_EXTENDED:
  case OP_ARITH_BITCAST:
  case OP_MATH_ABSI:
  case OP_MATH_CTLZ:
  case OP_MATH_CTTZ:
  case OP_TT_MULHIUI:
  case OP_TT_ADDPTR:
  case OP_TT_BITCAST:
  case OP_TT_INT_TO_PTR:
  case OP_TT_PTR_TO_INT: return true;
  default: return is_integer_division(kind) || integer_opcode(kind) != NO_OPCODE;
  }
}

// Registers that are proved to hold the same value, as in `offsets / 64`, compute it once.
static void lower_integer_result(Lowering *l, Op op, int index) {
  Value result = op_result(op, index);
  const Layout *layout = lowered_layout(l, type_of(result));
  uint32_t idle = bases_invert(&layout->registers, value_constant_bits(l->alignments, result));
  Hazards hazards = hazards_of(l, op);
  Values operands[MAX_ELEMENTWISE_OPERANDS] = {0};
  int count = operand_count(op);
  for (int i = 0; i < count; i++) operands[i] = lowered(l, op_operand(op, i));

  Values registers = values_new(l->arena, layout_register_count(layout));
  for (int reg = 0; reg < registers.count; reg++) {
    Value in[MAX_ELEMENTWISE_OPERANDS] = {0};
    for (int i = 0; i < count; i++) in[i] = operands[i].at[reg];
    registers.at[reg] =
        reg & idle ? registers.at[reg & ~idle] : lower_register(l, op, index, in, hazards);
  }
  set_lowered(l, result, registers);
}

// The choices need not be tensors, and a scalar condition may choose between tensors.
static void lower_select(Lowering *l, Op op) {
  Values if_true = lowered(l, arith_select_true_value(op));
  Values if_false = lowered(l, arith_select_false_value(op));
  Values chosen = values_new(l->arena, if_true.count);
  for (int reg = 0; reg < chosen.count; reg++)
    chosen.at[reg] = emit_select(l->e, lowered_at(l, arith_select_condition(op), reg),
                                 if_true.at[reg], if_false.at[reg]);
  set_lowered(l, op_result(op, 0), chosen);
}

// Casts

static Rounding rounding_of(Op op) {
  static const Rounding arith_modes[] = {
      [ARITH_ROUNDING_TO_NEAREST_EVEN] = ROUND_NEAREST_EVEN,
      [ARITH_ROUNDING_DOWNWARD] = ROUND_DOWN,
      [ARITH_ROUNDING_UPWARD] = ROUND_UP,
      [ARITH_ROUNDING_TOWARD_ZERO] = ROUND_TOWARD_ZERO,
      [ARITH_ROUNDING_TO_NEAREST_AWAY] = ROUND_NEAREST_AWAY,
  };
  if (op_kind(op) == OP_ARITH_TRUNCF) return arith_modes[arith_truncf_roundingmode(op)];
  bool chops = op_kind(op) == OP_TT_FP_TO_FP && tt_fp_to_fp_has_rounding(op) &&
               tt_fp_to_fp_rounding(op) == FP_ROUNDING_RTZ;
  return chops ? ROUND_TOWARD_ZERO : ROUND_NEAREST_EVEN;
}

static bool is_unsigned_cast(OpKind kind) {
  return kind == OP_ARITH_EXTUI || kind == OP_ARITH_UITOFP || kind == OP_ARITH_FPTOUI;
}

static bool is_cast(OpKind kind) {
  switch (kind) {
  case OP_ARITH_EXTSI:
  case OP_ARITH_TRUNCI:
  case OP_ARITH_EXTF:
  case OP_ARITH_TRUNCF:
  case OP_ARITH_SITOFP:
  case OP_ARITH_FPTOSI:
  case OP_TT_FP_TO_FP: return true;
  default: return is_unsigned_cast(kind);
  }
}

// A weight that is masked out of its word needs no cvt, which runs at an eighth of the full rate.
static bool lower_field_cast(Lowering *l, Op op, Cast cast) {
  Op masking = defined_by(op_operand(op, 0), OP_ARITH_ANDI);
  int64_t mask = 0;
  if (cast.from != SCALAR_I32 || !exists(masking) || !match_int(op_operand(masking, 1), &mask) ||
      !field_fits_fraction(l->target, mask, cast.to))
    return false;
  Values words = lowered(l, op_operand(masking, 0));
  if (words.count < 2) return false;
  set_lowered(l, op_result(op, 0), emit_fields_to_halves(l->e, words, (uint32_t)mask, cast.to));
  return true;
}

static void lower_cast(Lowering *l, Op op) {
  Cast cast = {scalar_of(operand_type(op, 0)), scalar_of(result_type(op, 0)),
               is_unsigned_cast(op_kind(op)), rounding_of(op)};
  if (!lower_field_cast(l, op, cast))
    set_lowered(l, op_result(op, 0), emit_casts(l->e, lowered(l, op_operand(op, 0)), cast));
}

// Dispatch

typedef void (*LowerFunction)(Lowering *l, Op op);

static void lower_integer_arithmetic(Lowering *l, Op op) {
  if (lower_packed_integers(l, op) || lower_many_addresses(l, op) ||
      lower_index_comparison(l, op) || lower_run_division(l, op))
    return;
  for (int i = 0; i < result_count(op); i++) lower_integer_result(l, op, i);
}

// Null for an op that is not elementwise, or that we cannot lower.
static LowerFunction lowering_for(Op op) {
  OpKind kind = op_kind(op);
  if (is_integer_arithmetic(kind)) return lower_integer_arithmetic;
  if (is_cast(kind)) return rounding_of(op) == ROUND_NEAREST_AWAY ? NULL : lower_cast;
  if (is_float_arithmetic(op)) return lower_float_arithmetic;
  switch (kind) {
  case OP_ARITH_SELECT: return lower_select;
  case OP_TT_EXTERN_ELEMENTWISE: return lower_extern_call;
  case OP_TT_ELEMENTWISE_INLINE_ASM: return lower_inline_asm;
  case OP_TT_MAP_ELEMENTWISE: return lower_map;
  default: return NULL;
  }
}

bool can_lower_elementwise(Op op) { return lowering_for(op) != NULL; }
void lower_elementwise(Lowering *l, Op op) { lowering_for(op)(l, op); }
