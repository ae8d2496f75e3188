// Ops are lowered one after another, so a dot's operands would all be loaded before its first
// multiply, and a pipelined loop's copies issued before that. Instead, each shared load and pure op
// sinks to the first step that needs it, which frees registers, and the copies go between the early
// steps, where the multiplies hide them.
//
// Only loads pass copies. That is sound, as a copy's bytes may not be read until it is waited for.
#include "codegen/lower/interleave.h"

#include "utils/bits.h"

#include <mlir-c/Dialect/LLVM.h>

static bool is_shared_load(const Lowering *l, Op op) {
  for (Opcode form = NVVM_LDMATRIX_X1; form <= NVVM_LDMATRIX_X4_TRANS; form++)
    if (emitted_as(l->e, op, form)) return true;
  return emitted_as(l->e, op, LLVM_LOAD) &&
         mlirLLVMPointerTypeGetAddressSpace(operand_type(op, 0)) == SHARED_SPACE;
}

// Ops that go before a step: at 2 * step its operands, and at 2 * step + 1 copies.
typedef struct Place {
  Ops ops; // Last first.
} Place;

// The earliest place of the op's users; null if one stays where it is, or there is none yet. An
// element of a word that the dot took whole has no user, and must not hold its load back.
static Place *place_of_first_user(const Map *places, Op op, Place *last) {
  Place *first = exists(emitted_by(op_result(op, 0), LLVM_EXTRACTELEMENT)) ? last : NULL;
  FOR_USES (use, op_result(op, 0)) {
    Place *place = map_get(places, use_op(use).ptr);
    if (!place) return NULL;
    if (!first || place < first) first = place;
  }
  return first;
}

// A step that folded away, or was computed before, has no ops and does not count.
void end_step(Lowering *l, Ops *steps) {
  Op last = last_op(l->e->b.block);
  if (steps->count == 0 || !same(LAST(*steps), last)) PUSH(l->arena, *steps, last);
}

static int step_of_copy(CopyPlace place, int copy, int copies, int steps) {
  return place == COPIES_BEFORE_LAST_STEP ? steps - 1 : copy * ((steps + 1) / 2) / MAX(1, copies);
}

// The ops up to `last` that may move, last first.
static Ops loose_ops(const Lowering *l, Op last) {
  Ops loose = {0};
  for (Op op = last; exists(op) && !same(op, l->last_multiply); op = op_previous(op)) {
    if (!emitted_is_pure(l->e, op) && !is_shared_load(l, op) && !emitted_is_copy(l->e, op)) break;
    PUSH(l->arena, loose, op);
  }
  return loose;
}

static Ops copies_among(const Lowering *l, Ops ops) {
  Ops copies = {0};
  FOR_EACH (op, ops)
    if (emitted_is_copy(l->e, *op)) PUSH(l->arena, copies, *op);
  return copies;
}

void start_turn_at(Lowering *l, Op fence, Ops steps) {
  Ops loose = loose_ops(l, op_previous(fence)), copies = copies_among(l, loose);
  l->last_multiply = LAST(steps);
  Op barrier = op_previous(loose.count ? LAST(loose) : fence);
  if (!exists(barrier) ||
      !(emitted_as(l->e, barrier, NVVM_BARRIER) || emitted_as(l->e, barrier, NVVM_NAMED_BARRIER)))
    return;
  FOR_EACH (op, loose)
    if (is_shared_load(l, *op)) return;
  move_after(barrier, fence);
  // TUNING: set by hand on attention. The last steps get none, so that the copies are on their way
  // before the dot ends.
  int early_steps = MAX(1, steps.count - 3);
  for (int i = 0; i < copies.count; i++)
    move_after(copies.at[i], steps.at[1 + (copies.count - 1 - i) * early_steps / copies.count]);
}

void delay_copies_before(Lowering *l, Op wait) {
  Ops copies = copies_among(l, loose_ops(l, op_previous(wait)));
  while (copies.count) move_after(POP(copies), last_op(l->e->b.block));
}

void interleave_with_steps(Lowering *l, Ops steps, CopyPlace copy_place) {
  Arena *arena = l->arena;
  Ops loose = loose_ops(l, steps.at[0]);
  l->last_multiply = LAST(steps);
  int count = steps.count - 1, copies = copies_among(l, loose).count;
  if (count < 2 || loose.count == 0) return;

  Place *places = NEW(arena, Place, 2 * count);
  Map place_of = {.arena = arena};
  Op *starts = NEW(arena, Op, count);
  for (int step = 0; step < count; step++) {
    starts[step] = op_next(steps.at[step]);
    for (Op op = steps.at[step + 1]; !same(op, steps.at[step]); op = op_previous(op))
      map_put(&place_of, op.ptr, &places[2 * step]);
  }
  int copies_left = copies;
  FOR_EACH (op, loose) {
    Place *place = copies_left && emitted_is_copy(l->e, *op)
                       ? &places[2 * step_of_copy(copy_place, --copies_left, copies, count) + 1]
                   : result_count(*op) == 1
                       ? place_of_first_user(&place_of, *op, &places[2 * count - 2])
                       : NULL;
    if (!place) continue;
    map_put(&place_of, op->ptr, place);
    PUSH(arena, place->ops, *op);
  }
  for (int i = 0; i < 2 * count; i++)
    while (places[i].ops.count) move_before(POP(places[i].ops), starts[i / 2]);
}

// Returns whether the value is then at hand.
static bool move_ahead_of(const Lowering *l, Value value, Op wait) {
  Op op = defining_op(value);
  if (!exists(op) || !same(op_block(op), op_block(wait)) || op_is_before(op, wait)) return true;
  if (!emitted_is_pure(l->e, op)) return false;
  for (int i = 0; i < operand_count(op); i++)
    if (!move_ahead_of(l, op_operand(op, i), wait)) return false;
  move_before(op, wait);
  return true;
}

// A wait is a loop, which ptxas moves nothing across.
void prepare_before_wait(Lowering *l, Op step) {
  while (!emitted_as(l->e, step, PTX_WGMMA)) step = op_previous(step);
  Op wait = op_previous(step);
  for (; exists(wait) && !emitted_as(l->e, wait, PTX_MBARRIER_WAIT); wait = op_previous(wait))
    if (emitted_as(l->e, wait, PTX_WGMMA_COMMIT)) return;
  for (int i = 0; exists(wait) && i < operand_count(step); i++)
    if (same(operand_type(step, i), l->e->i64)) move_ahead_of(l, op_operand(step, i), wait);
}
