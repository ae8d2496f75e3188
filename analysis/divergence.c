#include "analysis/divergence.h"

#include "analysis/flow.h"
#include "analysis/forwarding.h"
#include "analysis/user_code.h"
#include "dialects/ops.h"

typedef struct Search {
  Arena *arena;
  Map functions, found;
  Ops calls;
  Values waiting;
} Search;

static void add_results(Search *s, Op op) {
  for (int i = 0; i < result_count(op); i++) PUSH(s->arena, s->waiting, op_result(op, i));
}

static void follow_use(Search *s, Op user, int operand) {
  Destinations to = forwarded_to(s->arena, user)[operand];
  for (int i = 0; i < to.count; i++) PUSH(s->arena, s->waiting, to.at[i]);
  if (to.count) return;
  if (op_kind(user) == OP_SCF_CONDITION) user = op_parent(user);
  set_add(&s->found, user.ptr);
  add_results(s, user);
  switch (op_kind(user)) {
  case OP_SCF_FOR: PUSH(s->arena, s->waiting, block_argument(op_body(user, 0), 0)); break;
  case OP_TT_CALL: {
    Block body = op_body((Op){map_get(&s->functions, tt_call_callee(user))}, 0);
    if (exists(body)) PUSH(s->arena, s->waiting, block_argument(body, operand));
    break;
  }
  case OP_TT_RETURN:
    FOR_EACH (call, s->calls)
      if (tt_call_callee(*call) == tt_func_sym_name(op_parent(user))) add_results(s, *call);
    break;
  default: break;
  }
}

Map divergent_ops(Arena *arena, Op module) {
  Search s = {arena, functions_by_name(arena, module), {.arena = arena}};
  Ops ops = ops_under(arena, module);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TT_CALL) PUSH(arena, s.calls, *op);
    else if (reads_own_number(*op)) add_results(&s, *op);
  Map seen = {.arena = arena};
  while (s.waiting.count) {
    Value value = POP(s.waiting);
    if (is_tensor(type_of(value)) || !set_add(&seen, value.ptr)) continue;
    FOR_USES (use, value) follow_use(&s, use_op(use), use_index(use));
  }
  return s.found;
}
