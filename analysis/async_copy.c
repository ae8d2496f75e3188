#include "analysis/async_copy.h"

#include "dialects/tt/scaled_dot.h"
#include "ir/rewrite.h"

bool fills_with_zero_bits(Value other) {
  if (!exists(other)) return true;
  Attr fill = uniform_constant(other);
  return exists(fill) && same(fill, attr_number(element_type(type_of(other)), 0));
}

bool feeds_dot_in_loop(Op load) {
  if (op_kind(op_parent(load)) != OP_SCF_FOR) return false;
  Arena arena = {0};
  Map derived = {.arena = &arena};
  set_add(&derived, load.ptr);
  bool found = false;
  for (Op op = op_next(load); exists(op) && !found; op = op_next(op))
    for (int i = 0; i < operand_count(op); i++) {
      Op source = defining_op(op_operand(op, i));
      if (!exists(source) || !set_has(&derived, source.ptr)) continue;
      if (is_dot(op)) found |= i != DOT_ACCUMULATOR;
      else if (op_has_no_effects(op)) set_add(&derived, op.ptr);
    }
  arena_free(&arena);
  return found;
}
