// How an op's elements travel between threads. Lowering follows these plans, and scratch_bytes
// makes room for them.
#pragma once

#include "gpu/layout.h"
#include "ir/ir.h"

typedef struct Transfer {
  Layout from, to;
  bool through_shared;
  bool from_owners; // Of the threads with copies, only the first has the values.
} Transfer;

// By the cheapest way.
Transfer transfer_between(const Layout *from, const Layout *to);

// As tt.map_elementwise has, where threads have scalars of their own and may diverge.
bool has_scalar_region(Op op);
// Whether the op is in no such region.
bool runs_once_per_program(Op op);

// The scratch that each of `count` tensors may use when they move together.
int transfer_budget(Op op, int count);

// A layout conversion or a shape op, as a transfer between two layouts of one shape.
Transfer movement_transfer(Op op);
// Gives the warps that hold copies the values of the first of them.
Transfer owners_transfer(const Layout *layout);

// Those of the element bits that lie in warps or in blocks. One transfer gathers both.
Bases bits_beyond_warp(const Layout *layout, uint32_t bits);
// The layout in which every warp has the partial results of all warps along a reduction's axis.
Layout across_warps(Op reduce, const Layout *operands, uint32_t axis);
// Moves the lowest of a scan's `bits` from the lanes into the registers, if that saves shuffles:
// two lanes then share out their registers, and only half as many totals go on.
bool trade_first_lane(Layout *layout, uint32_t bits);
// The layout of the totals that are left when a scan along `axis` has done its bits `done`.
Layout totals_of_warps(Layout layout, uint32_t axis, uint32_t done);
// The layout in which every warp has all of a scan's totals along `bits`.
Layout totals_in_each_warp(Op scan, const Layout *totals, uint32_t bits);

// How a reduction folds the bits of its axis that lie in lanes.
typedef struct LaneFolds {
  int shared_out; // In so many first steps, each of two lanes goes on with half of the results.
  int64_t cost;   // In rough issue slots, for one operand.
} LaneFolds;

LaneFolds plan_lane_folds(const Layout *layout, uint32_t axis);

// What a gather or a histogram keeps in shared memory.
Type lookup_table_type(Op op);
