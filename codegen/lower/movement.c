// Ops that only move elements: layout conversions, shape ops, and the sharing of an atomic's
// result. Each is a transfer between two layouts of one shape, and free when its layouts were
// chosen so.
#include "codegen/lower/lowering.h"

#include "codegen/lower/casts.h"
#include "codegen/lower/transfer.h"
#include "ir/rewrite.h"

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

// Booleans move as bytes. Those of a loaded mask move as they were loaded, and are tested later.
static bool move_untested_bytes(Lowering *l, Op op, const Transfer *transfer) {
  Op test = defined_by(op_operand(op, 0), OP_ARITH_CMPI);
  if (op_kind(op) != OP_TTG_CONVERT_LAYOUT || !exists(test) ||
      arith_cmpi_predicate(test) != CMPI_NE || scalar_of(operand_type(test, 0)) != SCALAR_I8 ||
      !is_zero_constant(arith_cmpi_rhs(test)))
    return false;
  Values bytes = values_concat(l->arena, lowered(l, arith_cmpi_lhs(test)), (Values){0});
  emit_transfer(l->e, transfer, op, &bytes, 1);
  FOR_EACH (byte, bytes) *byte = emit_bitcast(l->e, *byte, l->e->i1);
  set_lowered(l, op_result(op, 0), bytes);
  return true;
}

void lower_movement(Lowering *l, Op op) {
  Transfer transfer = movement_transfer(op);
  if (move_untested_bytes(l, op, &transfer)) return;
  Values registers =
      values_concat(l->arena, lowered(l, op_operand(op, 0)), lowered(l, op_operand(op, 1)));
  if (op_kind(op) == OP_TTG_FP4_TO_FP)
    registers =
        emit_fp4_widening(l->e, registers, scalar_of(result_type(op, 0)), factor_in_fp4_table(op));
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
