// A large tile changes layout in rounds, so a thread would hold all of it before storing any. Each
// store goes to the end of the round that brings its data instead:
//
//   write | a = read | write | b = read; store a; store b
//   write | a = read; store a | write | b = read; store b
//
// The first barrier still parts the stores from every earlier access to global memory.
#include "codegen/lower/early_stores.h"

#include "utils/bits.h"

// TUNING: on an H100, a persistent matmul with 128 registers of results lost its spills and a fifth
// of its time. With 64, one gained 1%, and another spilled for the addresses that it needed sooner.
enum { MOST_REGISTERS_HELD = 64 };

// Where an op stands, and the first round that it could stand in.
typedef struct Standing {
  int round, earliest;
} Standing;

static Standing *standing_of(const Map *standings, Value value) {
  Op op = defining_op(value);
  return exists(op) ? map_get(standings, op.ptr) : NULL;
}

static int earliest_round(const Map *standings, Op op) {
  int earliest = 0;
  for (int i = 0; i < operand_count(op); i++) {
    const Standing *operand = standing_of(standings, op_operand(op, i));
    if (operand) earliest = MAX(earliest, operand->earliest);
  }
  return earliest;
}

// A round's writes may stand under a branch, after which it goes on in another block.
static Ops ops_of_round(Arena *arena, Op start, Op end) {
  Ops ops = {0};
  for (Op op = start; exists(op) && !same(op, end); op = op_next(op)) PUSH(arena, ops, op);
  if (same(op_block(start), op_block(end))) return ops;
  for (Op op = first_op(op_block(end)); !same(op, end); op = op_next(op)) PUSH(arena, ops, op);
  return ops;
}

// Has the ops from the second round up to `end`.
static Map find_standings(const Emitter *e, Op end) {
  Arena *arena = e->b.arena;
  Map standings = {.arena = arena};
  Ops starts = e->rounds.later_starts;
  for (int round = 1; round <= starts.count; round++) {
    Ops ops =
        ops_of_round(arena, starts.at[round - 1], round < starts.count ? starts.at[round] : end);
    FOR_EACH (op, ops) {
      Standing *standing = NEW(arena, Standing, 1);
      *standing =
          (Standing){round, emitted_is_pure(e, *op) ? earliest_round(&standings, *op) : round};
      map_put(&standings, op->ptr, standing);
    }
  }
  return standings;
}

static void move_to_round(const Emitter *e, const Map *standings, Op op, int round) {
  for (int i = 0; i < operand_count(op); i++) {
    Standing *operand = standing_of(standings, op_operand(op, i));
    if (!operand || operand->round <= round) continue;
    operand->round = round;
    move_to_round(e, standings, defining_op(op_operand(op, i)), round);
  }
  move_before(op, e->rounds.later_starts.at[round]);
}

void store_between_rounds(Emitter *e, Ops stores, int registers) {
  if (registers <= MOST_REGISTERS_HELD || !e->rounds.later_starts.count ||
      !exists(e->rounds.last_read) ||
      !same(emitted_last_effect(e, op_previous(stores.at[0])), e->rounds.last_read))
    return;
  Map standings = find_standings(e, LAST(stores));
  FOR_EACH (store, stores) {
    int round = earliest_round(&standings, *store);
    if (round < e->rounds.later_starts.count) move_to_round(e, &standings, *store, round);
  }
  e->rounds = (Rounds){0}; // Another op's stores could pass these.
}
