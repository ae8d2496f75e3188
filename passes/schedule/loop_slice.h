// The part of an scf.for's body that some values depend on, in this iteration or an earlier one.
#pragma once

#include "ir/ir.h"
#include "utils/map.h"

// Holds ops of the body itself, each with all that is nested in it, and arguments of the body.
typedef struct LoopSlice {
  Block body;
  Map members;
  const Map *stops; // Ops whose inputs are not added with them; may be null.
  Ops needed;       // The ops that were added for another's sake, in the order of that.
} LoopSlice;

LoopSlice slice_new(Arena *arena, Op loop);
// Each also adds all that its addition depends on. A value from outside the body adds nothing.
void slice_add_value(LoopSlice *slice, Value value);
void slice_add_op(LoopSlice *slice, Op op);
// Adds what the op depends on, which includes the op only if it depends on itself.
void slice_add_inputs(LoopSlice *slice, Op op);
// Adds the ops that write memory, and the carried values whose results are used.
void slice_add_outcome(LoopSlice *slice);

static inline bool slice_has_op(const LoopSlice *slice, Op op) {
  return set_has(&slice->members, op.ptr);
}
static inline bool slice_has_argument(const LoopSlice *slice, Value argument) {
  return set_has(&slice->members, argument.ptr);
}
// In the order of the body.
Ops slice_ops(const LoopSlice *slice);
// All that a loop of only the slice would use, from its body or from outside it.
Values slice_inputs(Arena *arena, const LoopSlice *slice);

// The values from outside the op that it, or an op in it, uses.
Values inputs_of(Arena *arena, Op op);
// The later ops of the op's block that depend on it within one run of the block.
Map ops_that_follow_from(Arena *arena, Op op);

// A value that the loop carries from each iteration to the next.
typedef struct Carried {
  Value initial, argument, next;
  Value result; // Null for one that rebuild_loop is to add.
} Carried;
typedef VEC(Carried) CarriedValues;

CarriedValues loop_carried_values(Arena *arena, Op loop);
// For an argument of the body that the loop has had from the start.
Carried carried_as(Value argument);

// Gives the body an argument for a new carried value, and returns that.
Value carry_value(Arena *arena, Op loop, CarriedValues *added, Value initial);
void set_next_value(CarriedValues added, Value argument, Value next);

// If an scf.for carries `next` to `argument`, and neither has another use, its position among the
// carried values; else -1.
int accumulator_position(Value argument, Value next);

// Replaces the loop by one with the same body that also carries `added`, whose arguments the body
// already has after its own.
Op extend_loop(Arena *arena, Op loop, CarriedValues added);
// The same, but ops and carried values that nothing needs any more are dropped.
Op rebuild_loop(Arena *arena, Op loop, CarriedValues added);
