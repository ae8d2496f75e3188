// What reductions and scans share: their operands side by side, and the op's combining region.
#pragma once

#include "codegen/lower/lowering.h"
#include "codegen/lower/transfer.h"

// For each register of the layout, a tuple with one value of each operand.
typedef struct Tuples {
  Layout layout;
  Values *at;
} Tuples;

Tuples tuples_new(Lowering *l, Layout layout);
Tuples operand_tuples(Lowering *l, Op op);
// Shuffles the tuples into the results' layout.
void set_result_tuples(Lowering *l, Op op, const Tuples *tuples);
Values tuple_of(const Tuples *tuples, uint32_t element);
// An op has scratch for one such move, the one that scratch_bytes() foresees.
Tuples transfer_tuples(Lowering *l, Op op, const Tuples *tuples, const Layout *to);
// For a move that leaves each element in its warp. It uses no scratch, even if that were quicker.
Tuples shuffle_tuples(Lowering *l, Op op, const Tuples *tuples, const Layout *to);

Values combine(Lowering *l, Op op, Values first, Values second);
// Whether the combiner may be given any values: it has no effects, and no loop that might not end.
bool is_harmless(Op op);
// Gives `second` where `skips` holds, and `first` need then not be defined.
Values combine_unless(Lowering *l, Op op, Value skips, Values first, Values second);
Values shuffle_tuple(Lowering *l, Opcode shuffle, Values own, Value lane);
Values select_tuple(Lowering *l, Value condition, Values if_true, Values if_false);
