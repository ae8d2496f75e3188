// A run of indices that lies between two multiples of a divisor has one quotient, unless it is
// negative: signed division rounds toward zero, so the run's first number may leave the others.
//
//   (8, 9, 10, 11) / 4 = 2, 2, 2, 2          (-8, -7, -6, -5) / 4 = -2, -1, -1, -1
//
// Whatever its sign, then, a run needs two divisions. All that is computed from them is shared too.
#include "analysis/alignment.h"
#include "codegen/lower/elementwise.h"
#include "utils/bits.h"

bool lower_run_division(Lowering *l, Op op) {
  OpKind kind = op_kind(op);
  if (kind != OP_ARITH_DIVSI && kind != OP_ARITH_REMSI) return false;
  Value dividend = op_operand(op, 0), divisor = op_operand(op, 1);
  Facts x = value_facts(l->alignments, dividend), y = value_facts(l->alignments, divisor);
  const Layout *layout = lowered_layout(l, type_of(dividend));
  uint32_t in_run = facts_bits_between_multiples(&x, &y) & ~facts_constant_bits(&x) &
                    bases_mask(&layout->registers);
  if (x.min >= 0 || count_ones(in_run) < 2) return false;

  uint32_t run_registers = bases_invert(&layout->registers, in_run);
  uint32_t second = run_registers & -run_registers;
  Hazards hazards = hazards_of(l, op);
  Values results = values_new(l->arena, layout_register_count(layout));
  for (int reg = 0; reg < results.count; reg++) {
    int divided = reg & run_registers ? (int)((reg & ~run_registers) | second) : reg;
    int64_t further = facts_offset(&x, layout_element(layout, reg, 0) & in_run) -
                      facts_offset(&x, layout_element(layout, divided, 0) & in_run);
    Value result = emit_division(l->e, kind, lowered_at(l, dividend, divided),
                                 lowered_at(l, divisor, divided), hazards);
    results.at[reg] = kind == OP_ARITH_DIVSI
                          ? result
                          : emit_add(l->e, result, emit_int(l->e, type_of(result), further));
  }
  set_lowered(l, op_result(op, 0), results);
  return true;
}
