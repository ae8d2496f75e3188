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
  Values waiting = op_results(&arena, load);
  bool found = false;
  while (waiting.count && !found) {
    Value value = POP(waiting);
    FOR_USES (use, value) {
      Op user = use_op(use);
      if (!same(op_block(user), op_block(load))) continue;
      if (is_dot(user)) found |= use_index(use) != DOT_ACCUMULATOR;
      else if (op_has_no_effects(user) && set_add(&derived, user.ptr))
        for (int i = 0; i < result_count(user); i++) PUSH(&arena, waiting, op_result(user, i));
    }
  }
  arena_free(&arena);
  return found;
}
