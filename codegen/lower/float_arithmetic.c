// Arithmetic on floats. An op runs in its own type where the target has the instruction, two at a
// time for 16-bit types. Otherwise it runs in f32 and is rounded back, which for sums, products,
// quotients and roots of narrower types is the same as rounding once.
#include "codegen/lower/casts.h"
#include "codegen/lower/elementwise.h"
#include "dialects/hints.h"
#include "ir/rewrite.h"
#include "utils/bits.h"

#include <math.h>
#include <mlir-c/BuiltinAttributes.h>

typedef struct FloatOp {
  OpKind kind;
  Opcode llvm;           // The llvm op that computes it, or else
  const char *libdevice; // the function, without "__nv_" and the "f" of its f32 form.
  Opcode f32_ptx;        // An approximate instruction that is used instead for f32.
  bool has_pairs;        // Whether 16-bit types have an instruction of their own.
} FloatOp;

static const FloatOp float_ops[] = {
    {OP_ARITH_ADDF, LLVM_FADD, .has_pairs = true},
    {OP_ARITH_SUBF, LLVM_FSUB, .has_pairs = true},
    {OP_ARITH_MULF, LLVM_FMUL, .has_pairs = true},
    {OP_MATH_FMA, LLVM_FMA, .has_pairs = true},
    {OP_ARITH_MAXNUMF, LLVM_MAXNUM, .has_pairs = true},
    {OP_ARITH_MINNUMF, LLVM_MINNUM, .has_pairs = true},
    {OP_ARITH_MAXIMUMF, LLVM_MAXIMUM, .has_pairs = true},
    {OP_ARITH_MINIMUMF, LLVM_MINIMUM, .has_pairs = true},
    {OP_ARITH_DIVF, LLVM_FDIV, .f32_ptx = PTX_DIV_FULL},
    {OP_TT_PRECISE_DIVF, LLVM_FDIV},
    {OP_MATH_SQRT, LLVM_SQRT, .f32_ptx = PTX_SQRT_APPROX},
    {OP_TT_PRECISE_SQRT, LLVM_SQRT},
    {OP_MATH_FLOOR, LLVM_FLOOR},
    {OP_MATH_CEIL, LLVM_CEIL},
    {OP_MATH_TRUNC, LLVM_FTRUNC},
    {OP_MATH_ROUNDEVEN, LLVM_ROUNDEVEN},
    {OP_MATH_RSQRT, NO_OPCODE, "rsqrt", PTX_RSQRT_APPROX},
    // Keeping subnormal results would take four instructions for one, in attention's inner loop.
    {OP_MATH_EXP2, NO_OPCODE, "exp2", PTX_EX2_FTZ},
    {OP_MATH_EXP, NO_OPCODE, "exp", PTX_EX2},
    {OP_ARITH_REMF, NO_OPCODE, "fmod"}, // LLVM's frem is inexact on this target.
    {OP_MATH_ACOS, NO_OPCODE, "acos"},
    {OP_MATH_ACOSH, NO_OPCODE, "acosh"},
    {OP_MATH_ASIN, NO_OPCODE, "asin"},
    {OP_MATH_ASINH, NO_OPCODE, "asinh"},
    {OP_MATH_ATAN, NO_OPCODE, "atan"},
    {OP_MATH_ATAN2, NO_OPCODE, "atan2"},
    {OP_MATH_ATANH, NO_OPCODE, "atanh"},
    {OP_MATH_CBRT, NO_OPCODE, "cbrt"},
    {OP_MATH_COS, NO_OPCODE, "cos"},
    {OP_MATH_COSH, NO_OPCODE, "cosh"},
    {OP_MATH_ERF, NO_OPCODE, "erf"},
    {OP_MATH_ERFC, NO_OPCODE, "erfc"},
    {OP_MATH_EXPM1, NO_OPCODE, "expm1"},
    {OP_MATH_LOG, NO_OPCODE, "log"},
    {OP_MATH_LOG10, NO_OPCODE, "log10"},
    {OP_MATH_LOG1P, NO_OPCODE, "log1p"},
    {OP_MATH_LOG2, NO_OPCODE, "log2"},
    {OP_MATH_POWF, NO_OPCODE, "pow"},
    {OP_MATH_ROUND, NO_OPCODE, "round"},
    {OP_MATH_SIN, NO_OPCODE, "sin"},
    {OP_MATH_SINH, NO_OPCODE, "sinh"},
    {OP_MATH_TAN, NO_OPCODE, "tan"},
    {OP_MATH_TANH, NO_OPCODE, "tanh"},
};

static const FloatOp *find_float_op(OpKind kind) {
  for (int i = 0; i < COUNT_OF(float_ops); i++)
    if (float_ops[i].kind == kind) return &float_ops[i];
  return NULL;
}

// The registers of each operand.
typedef struct Operands {
  Scalar scalar;
  int count;
  Values at[MAX_ELEMENTWISE_OPERANDS];
} Operands;

static Operands widened(Emitter *e, Operands operands) {
  if (scalar_bits(operands.scalar) >= 32) return operands;
  for (int i = 0; i < operands.count; i++)
    operands.at[i] = emit_casts(e, operands.at[i], (Cast){operands.scalar, SCALAR_F32});
  operands.scalar = SCALAR_F32;
  return operands;
}

// Arithmetic

// Of the two f32 neighbours of an inexact x * y + z, the odd one: it rounds to any narrower type as
// the exact value would.
static Value fma_to_odd(Emitter *e, Values in) {
  Value below = emit_value(e, (Instruction){PTX_FMA_DOWN, TYPES(e->f32), in});
  Value above = emit_value(e, (Instruction){PTX_FMA_UP, TYPES(e->f32), in});
  return emit_select(e, emit_bits_equal(e, emit_bitcast(e, below, e->i32), 1, 1), below, above);
}

// e^power is 2 raised to this.
static Value emit_binary_exponent(Emitter *e, Value power) {
  return emit_binary(e, LLVM_FMUL, power, emit_float(e, e->f32, M_LOG2E));
}

static Value compute_one(Emitter *e, const FloatOp *op, Values in) {
  Type type = type_of(in.at[0]);
  bool is_f32 = same(type, e->f32);
  if (is_f32 && op->kind == OP_MATH_EXP)
    return emit_unary(e, op->f32_ptx, emit_binary_exponent(e, in.at[0]));
  if (is_f32 && op->kind == OP_MATH_EXP2 && exists(op_attr(e->module, KEEP_SUBNORMALS_ATTRIBUTE)))
    return emit_value(e, (Instruction){PTX_EX2, TYPES(type), in});
  if (is_f32 && op->f32_ptx) return emit_value(e, (Instruction){op->f32_ptx, TYPES(type), in});
  if (op->llvm) return emit_value(e, (Instruction){op->llvm, TYPES(type), in});
  const char *name = arena_format(e->b.arena, "__nv_%s%s", op->libdevice, is_f32 ? "f" : "");
  return emit_call(e, name, TYPES(type), in).at[0];
}

// What ptxas makes of div.full, to the bit: both sides are scaled so that the reciprocal is normal.
// It takes two instructions to scale each dividend, and long to find that the rest is shared.
static Value divide_by_shared(Emitter *e, Value x, Value y) {
  Value size = emit_unary(e, LLVM_FABS, y);
  Value is_tiny = emit_fcmp(e, CMPF_OLT, size, emit_float(e, e->f32, 0x1p-126));
  Value is_huge = emit_fcmp(e, CMPF_OGT, size, emit_float(e, e->f32, 0x1p126));
  Value scale = emit_select(e, is_huge, emit_float(e, e->f32, 0x1p-2), emit_float(e, e->f32, 1));
  scale = emit_select(e, is_tiny, emit_float(e, e->f32, 0x1p24), scale);
  Value reciprocal = emit_unary(e, PTX_RCP_APPROX, emit_binary(e, LLVM_FMUL, y, scale));
  return emit_binary(e, LLVM_FMUL, emit_binary(e, LLVM_FMUL, x, scale), reciprocal);
}

// As when a row is divided by its sum. ptxas works out a constant's reciprocal itself.
static bool are_shared_divisors(Emitter *e, Values divisors) {
  // TUNING: a divisor costs one more instruction and a register, and each use saves an instruction.
  enum { FEWEST_USES = 4 };
  Map seen = {.arena = e->b.arena};
  FOR_EACH (divisor, divisors) {
    if (exists(emitted_by(*divisor, LLVM_CONSTANT))) return false;
    set_add(&seen, divisor->ptr);
  }
  return (int)seen.count * FEWEST_USES <= divisors.count;
}

static Values compute_each(Emitter *e, const FloatOp *op, Operands operands, bool rounds_again) {
  bool shares_divisors = op->kind == OP_ARITH_DIVF && operands.scalar == SCALAR_F32 &&
                         are_shared_divisors(e, operands.at[1]);
  Values results = values_new(e->b.arena, operands.at[0].count);
  for (int reg = 0; reg < results.count; reg++) {
    Value items[MAX_ELEMENTWISE_OPERANDS] = {0};
    Values in = {items, operands.count};
    for (int i = 0; i < in.count; i++) items[i] = operands.at[i].at[reg];
    if (shares_divisors) results.at[reg] = divide_by_shared(e, in.at[0], in.at[1]);
    else if (rounds_again && op->kind == OP_MATH_FMA) results.at[reg] = fma_to_odd(e, in);
    else results.at[reg] = compute_one(e, op, in);
  }
  return results;
}

static Values compute(Emitter *e, OpKind kind, Operands operands) {
  const FloatOp *op = find_float_op(kind);
  Scalar scalar = operands.scalar;
  bool is_narrow = scalar_bits(scalar) < 32;
  if (is_narrow && !(op->has_pairs && has_arithmetic(e->target, scalar)))
    return emit_casts(e, compute_each(e, op, widened(e, operands), true),
                      (Cast){SCALAR_F32, scalar});
  if (!is_narrow || operands.at[0].count % 2) return compute_each(e, op, operands, false);

  Type element = register_type(e, scalar);
  for (int i = 0; i < operands.count; i++)
    operands.at[i] = emit_repack(e, operands.at[i], vector_type(element, 2));
  return emit_repack(e, compute_each(e, op, operands, false), element);
}

Values emit_float_op(Emitter *e, OpKind kind, Scalar scalar, Values x, Values y) {
  return compute(e, kind, (Operands){scalar, 2, {x, y}});
}

Value emit_float_add(Emitter *e, Scalar scalar, Value x, Value y) {
  return emit_float_op(e, OP_ARITH_ADDF, scalar, VALUES(x), VALUES(y)).at[0];
}

static Values clamp(Emitter *e, Operands in, bool keeps_nan) {
  Values raised = compute(e, keeps_nan ? OP_ARITH_MAXIMUMF : OP_ARITH_MAXNUMF,
                          (Operands){in.scalar, 2, {in.at[0], in.at[1]}});
  return compute(e, keeps_nan ? OP_ARITH_MINIMUMF : OP_ARITH_MINNUMF,
                 (Operands){in.scalar, 2, {raised, in.at[2]}});
}

// Signs. LLVM would widen some narrow types for these, so their sign bit is changed directly.

static Value change_sign(Emitter *e, OpKind kind, Value x, Value sign_source) {
  return kind == OP_MATH_COPYSIGN ? emit_binary(e, LLVM_COPYSIGN, x, sign_source)
                                  : emit_unary(e, kind == OP_ARITH_NEGF ? LLVM_FNEG : LLVM_FABS, x);
}

// Of the numbers of `width` bits that fill an integer.
static Value change_sign_bits(Emitter *e, OpKind kind, int width, Value bits, Value sign_source) {
  int total = number_bits(type_of(bits));
  uint64_t signs = low_mask(total) / low_mask(width) << (width - 1);
  if (kind == OP_ARITH_NEGF) return emit_xor(e, bits, emit_int(e, type_of(bits), (int64_t)signs));
  Value sizes = emit_mask(e, bits, low_mask(total) & ~signs);
  return kind == OP_MATH_ABSF ? sizes : emit_or(e, sizes, emit_mask(e, sign_source, signs));
}

static Values change_signs(Emitter *e, OpKind kind, Operands in) {
  Type type = register_type(e, in.scalar);
  int width = number_bits(type);
  bool is_paired = width == 16 && in.at[0].count % 2 == 0;
  Type word = width >= 32 ? type : int_type(e->b.context, is_paired ? 32 : width);
  Values words = emit_repack(e, in.at[0], word);
  Values sources = emit_repack(e, in.at[kind == OP_MATH_COPYSIGN], word);
  for (int i = 0; i < words.count; i++)
    words.at[i] = width >= 32 ? change_sign(e, kind, words.at[i], sources.at[i])
                              : change_sign_bits(e, kind, width, words.at[i], sources.at[i]);
  return emit_repack(e, words, type);
}

// Comparisons

static Value compare_one(Emitter *e, Op op, Value x, Value y) {
  if (op_kind(op) == OP_ARITH_CMPF) return emit_fcmp(e, arith_cmpf_predicate(op), x, y);
  if (op_kind(op) == OP_MATH_ISNAN) return emit_fcmp(e, CMPF_UNO, x, x);
  return emit_fcmp(e, op_kind(op) == OP_MATH_ISINF ? CMPF_OEQ : CMPF_OLT,
                   emit_unary(e, LLVM_FABS, x), emit_float(e, type_of(x), INFINITY));
}

static Values compare(Emitter *e, Op op, Operands in) {
  bool is_native = in.scalar == SCALAR_BF16 ? target_has(e->target, FEATURE_FULL_BF16)
                                            : has_arithmetic(e->target, in.scalar);
  if (!is_native) in = widened(e, in);
  Values results = values_new(e->b.arena, in.at[0].count);
  for (int reg = 0; reg < results.count; reg++)
    results.at[reg] = compare_one(e, op, in.at[0].at[reg], in.at[in.count - 1].at[reg]);
  return results;
}

// Dispatch

static bool is_sign_change(OpKind kind) {
  return kind == OP_ARITH_NEGF || kind == OP_MATH_ABSF || kind == OP_MATH_COPYSIGN;
}

static bool is_comparison(OpKind kind) {
  return kind == OP_ARITH_CMPF || kind == OP_MATH_ISNAN || kind == OP_MATH_ISINF ||
         kind == OP_MATH_ISFINITE;
}

bool is_float_arithmetic(Op op) {
  OpKind kind = op_kind(op);
  return find_float_op(kind) || is_sign_change(kind) || is_comparison(kind) ||
         kind == OP_TT_CLAMPF || kind == OP_MATH_CLAMPF;
}

// As in a sigmoid, where a subnormal number would be rounded away.
static bool is_only_added_to_one(Op op) {
  Op sum = only_user(op_result(op, 0));
  if (op_kind(sum) != OP_ARITH_ADDF) return false;
  Attr other = uniform_constant(op_operand(sum, same(op_operand(sum, 0), op_result(op, 0))));
  return exists(other) && fabs(mlirFloatAttrGetValueDouble(other)) == 1;
}

static Values exps_without_subnormals(Emitter *e, Values powers) {
  Values results = values_new(e->b.arena, powers.count);
  for (int reg = 0; reg < results.count; reg++)
    results.at[reg] = emit_unary(e, PTX_EX2_FTZ, emit_binary_exponent(e, powers.at[reg]));
  return results;
}

static Values float_results(Emitter *e, Op op, Operands in) {
  OpKind kind = op_kind(op);
  if (is_sign_change(kind)) return change_signs(e, kind, in);
  if (is_comparison(kind)) return compare(e, op, in);
  if (kind == OP_MATH_CLAMPF) return clamp(e, in, true);
  if (kind == OP_TT_CLAMPF) return clamp(e, in, tt_clampf_propagate_nan(op) == PROPAGATE_NAN_ALL);
  if (kind == OP_MATH_EXP && in.scalar == SCALAR_F32 && is_only_added_to_one(op))
    return exps_without_subnormals(e, in.at[0]);
  return compute(e, kind, in);
}

void lower_float_arithmetic(Lowering *l, Op op) {
  Operands in = {scalar_of(operand_type(op, 0)), operand_count(op)};
  for (int i = 0; i < in.count; i++) in.at[i] = lowered(l, op_operand(op, i));
  set_lowered(l, op_result(op, 0), float_results(l->e, op, in));
}
