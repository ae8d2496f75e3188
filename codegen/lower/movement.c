// Ops that only move elements: layout conversions, shape ops, and the sharing of an atomic's
// result. Each is a transfer between two layouts of one shape, and free when its layouts were
// chosen so.
#include "codegen/lower/lowering.h"

#include "codegen/lower/transfer.h"

static Values repeat_registers(Lowering *l, Op broadcast, Values distinct) {
  const Layout *layout = lowered_layout(l, result_type(broadcast, 0));
  uint32_t source_bits = 0;
  for (int dim = 0; dim < layout->rank; dim++)
    if (dim_size(operand_type(broadcast, 0), dim) > 1) source_bits |= layout_dim_mask(layout, dim);
  Bases kept = bases_within(&layout->registers, source_bits);
  Values repeated = values_new(l->arena, layout_register_count(layout));
  for (int reg = 0; reg < repeated.count; reg++)
    repeated.at[reg] = distinct.at[bases_invert(&kept, layout_element(layout, reg, 0))];
  return repeated;
}

// An e2m1 number is a sign, two bits of exponent and one of mantissa. From 1 up, those three bits
// count on as the wider type's do; below are only 0.5 and 0.
static Value emit_e2m1(Emitter *e, Value code, Scalar to) {
  enum { SIGN = 8, MAGNITUDE = 7, SIGN_DISTANCE = 12 };
  int mantissa_bits = to == SCALAR_F16 ? 10 : 7, bias = to == SCALAR_F16 ? 15 : 127;
  Value half = emit_int(e, e->i16, (bias - 1) << mantissa_bits);
  Value magnitude = emit_mask(e, code, MAGNITUDE);
  Value normal = emit_add(e, emit_shift(e, magnitude, mantissa_bits - 1), half);
  Value bits = emit_select(e, emit_bits_equal(e, code, MAGNITUDE - 1, 0),
                           emit_mul(e, magnitude, half), normal);
  bits = emit_or(e, bits, emit_shift(e, emit_mask(e, code, SIGN), SIGN_DISTANCE));
  return emit_bitcast(e, bits, to == SCALAR_F16 ? e->f16 : e->bf16);
}

// The low halves of the bytes, then the high ones, as if two tensors were joined.
static Values unpack_fp4(Emitter *e, Values bytes, Scalar to) {
  enum { NIBBLE_BITS = 4 };
  Values halves = values_new(e->b.arena, 2 * bytes.count);
  for (int i = 0; i < halves.count; i++) {
    Value byte = emit_resize(e, bytes.at[i % bytes.count], e->i16, false);
    halves.at[i] = emit_e2m1(e, emit_shift(e, byte, i < bytes.count ? 0 : -NIBBLE_BITS), to);
  }
  return halves;
}

void lower_movement(Lowering *l, Op op) {
  Transfer transfer = movement_transfer(op);
  Values registers =
      values_concat(l->arena, lowered(l, op_operand(op, 0)), lowered(l, op_operand(op, 1)));
  if (op_kind(op) == OP_TTG_FP4_TO_FP)
    registers = unpack_fp4(l->e, registers, scalar_of(result_type(op, 0)));
  emit_transfer(l->e, &transfer, op, &registers, 1);
  if (op_kind(op) == OP_TT_BROADCAST) registers = repeat_registers(l, op, registers);
  int each = registers.count / result_count(op);
  for (int i = 0; i < result_count(op); i++)
    set_lowered(l, op_result(op, i), values_slice(registers, i * each, each));
}

Values broadcast_from_owners(Lowering *l, Op op, const Layout *layout, Values registers) {
  Emitter *e = l->e;
  registers = shuffle_from_owners(e, layout, registers);
  Transfer transfer = owners_transfer(layout);
  emit_transfer(e, &transfer, op, &registers, 1);
  return registers;
}
