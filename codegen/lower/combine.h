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
// Moves the tuples to the results' layout, which must cost no scratch.
void set_result_tuples(Lowering *l, Op op, const Tuples *tuples);
Values tuple_of(const Tuples *tuples, uint32_t element);
Tuples transfer_tuples(Lowering *l, Op op, const Tuples *tuples, const Layout *to);

Values combine(Lowering *l, Op op, Values first, Values second);
// Returns the partner's tuple. A product among `own` is sent there and back, since a lane could
// fuse its own product with the sum but not its partner's, and the two would then round
// differently.
Values exchange_tuples(Lowering *l, Values *own, uint32_t lane_mask);
// Combines a lane's tuple with its partner's, so that both get the same bits.
Values combine_lanes(Lowering *l, Op op, Values own, Values partner, Value own_is_first);
Values select_tuple(Lowering *l, Value condition, Values if_true, Values if_false);
