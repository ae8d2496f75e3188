#include "passes/schedule/count_runs.h"

#include "passes/schedule/expansion.h"

typedef struct Level {
  Op loop;
  CarriedValues added;
} Level;

static bool is_in_for(Op op) { return op_kind(op_parent(op)) == OP_SCF_FOR; }

Op nest_around(Op op) {
  while (is_in_for(op)) op = op_parent(op);
  return op;
}

Turn count_runs(Arena *arena, Op op, int slots, int first_phase) {
  Builder outside = builder_before(arena, nest_around(op)), b = builder_before(arena, op);
  Turn turn = {build_i32(&outside, 0), build_i32(&outside, first_phase)};
  VEC(Level) levels = {0};
  for (Op inner = op; is_in_for(inner); inner = op_parent(inner))
    PUSH(arena, levels, (Level){op_parent(inner)});
  for (int i = levels.count - 1; i >= 0; i--) {
    Level *level = &levels.at[i];
    turn.phase = carry_value(arena, level->loop, &level->added, turn.phase);
    if (slots > 1) turn.slot = carry_value(arena, level->loop, &level->added, turn.slot);
  }
  if (!levels.count) return turn;
  Values next = {0};
  PUSH(arena, next,
       slots > 1 ? build_next_phase(&b, turn.phase, turn.slot, slots)
                 : build_arith_xori(&b, turn.phase, build_i32(&b, 1)));
  if (slots > 1) PUSH(arena, next, build_next_slot(&b, turn.slot, slots));
  FOR_EACH (level, levels) {
    for (int i = 0; i < next.count; i++) level->added.at[i].next = next.at[i];
    Op loop = extend_loop(arena, level->loop, level->added);
    next = values_from(op_results(arena, loop), result_count(loop) - next.count);
  }
  return turn;
}
