#include "analysis/thread_count.h"

#include "analysis/user_code.h"
#include "dialects/ops.h"
#include "ir/rewrite.h"

#include <string.h>

bool may_count_threads(Op op) {
  if (op_kind(op) == OP_TT_EXTERN_ELEMENTWISE)
    return !is_libdevice_symbol(tt_extern_elementwise_symbol(op));
  if (op_kind(op) != OP_TT_ELEMENTWISE_INLINE_ASM) return false;
  const char *assembly = tt_elementwise_inline_asm_asm_string(op);
  return strstr(assembly, "bar") || strstr(assembly, "%ntid");
}

static bool may_depend_on_its_thread(Op op) {
  return op_kind(op) == OP_TT_ELEMENTWISE_INLINE_ASM &&
         (!tt_elementwise_inline_asm_pure(op) ||
          thread_dependence(tt_elementwise_inline_asm_asm_string(op)));
}

static bool may_wait_for_others(Op op) {
  if (!exists(enclosing_op(op, OP_SCF_WHILE))) return false;
  return op_kind(op) == OP_TT_ATOMIC_CAS || op_kind(op) == OP_TT_ATOMIC_RMW ||
         op_kind(op) == OP_TT_CALL || op_kind(op) == OP_TT_LOAD || loads_by_assembly(op);
}

bool can_add_threads(Arena *arena, Op module) {
  Ops ops = ops_under(arena, module);
  FOR_EACH (op, ops)
    if (may_count_threads(*op) || may_depend_on_its_thread(*op) || may_wait_for_others(*op))
      return false;
  return true;
}
