// Offsets that a loop adds to a moving base would be widened before the loop, and then take two
// registers each. One instruction that widens and adds keeps them at one.
#include "analysis/alignment.h"
#include "codegen/emit/ptx.h"
#include "codegen/lower/elementwise.h"
#include "ir/rewrite.h"
#include "utils/bits.h"

// TUNING: with 32 offsets in each of two operands, widened ones made a matmul's loop spill.
enum { MANY_OFFSET_BITS = 5 };

bool lower_many_addresses(Lowering *l, Op op) {
  if (op_kind(op) != OP_TT_ADDPTR || !is_tensor(result_type(op, 0))) return false;
  Value offsets = tt_addptr_offset(op);
  Op loop = enclosing_op(op, OP_SCF_FOR);
  if (!exists(loop) || element_bits(type_of(offsets)) != 32 ||
      value_is_defined_inside(offsets, loop) || !exists(defined_by(tt_addptr_ptr(op), OP_TT_SPLAT)))
    return false;
  uint32_t registers = bases_mask(&lowered_layout(l, type_of(offsets))->registers);
  if (count_ones(registers & ~value_facts(l->alignments, offsets).known) < MANY_OFFSET_BITS)
    return false;
  Value base = lowered_at(l, tt_addptr_ptr(op), 0);
  Values addresses = values_concat(l->arena, lowered(l, offsets), (Values){0});
  FOR_EACH (at, addresses)
    *at =
        emit_ptx(l->e, PTX_THREAD_MULTIPLY, ptx_text("mad.wide.s32"), ptx_out(l->e, type_of(base)),
                 ptx_in(*at), ptx_number(pointee_bytes(result_type(op, 0))), ptx_in(base))
            .at[0];
  set_lowered(l, op_result(op, 0), addresses);
  return true;
}
