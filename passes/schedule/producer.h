// A loop's producer: further warps that fill its rings, while the kernel's own warps only wait for
// slots, read them and give them back. The scheduler asks here whether a loop can have one, and
// the expander checks the same.
#pragma once

#include "analysis/footprint.h"
#include "passes/schedule/loop_slice.h"

// On a scheduled loop that has a producer: its warps, and the registers that each thread asks for.
#define PRODUCER_WARPS_ATTRIBUTE "schedule.producer_warps"
#define PRODUCER_REGISTERS_ATTRIBUTE "schedule.producer_registers"

static inline bool has_producer(Op loop) { return exists(op_attr(loop, PRODUCER_WARPS_ATTRIBUTE)); }

// All that a producer runs.
typedef struct Production {
  Op extent;       // The loop, or the one around it if the rings stay open from run to run.
  LoopSlice fills; // Of the loop.
  LoopSlice outer; // Of the loop around it; without a body unless that is the extent.
  Ops repeated;    // Ops from before the extent that it runs again, each after its operands.
  Values captures; // What it is handed, which is no tensor.
} Production;

Production production_of(Arena *arena, LoopSlice fills, bool is_flattened);

// One if TMA moves every tile and all else is scalars. Else a warp group, or as many as the kernel
// has if its layouts suit no other number.
int fewest_warps(Arena *arena, const Production *production);

// What keeps producers out of a whole function.
typedef struct KernelTraits {
  Map called; // The names of functions.
  bool may_count_threads;
} KernelTraits;

KernelTraits kernel_traits(Arena *arena, Op module);
// Why no loop of this one's function can have a producer; null if some can.
const char *obstacle_in_kernel(const KernelTraits *traits, Op loop);
// Why so many warps cannot run it beside the rest of the loop; null if they can. `copied` is the
// set of loads that go straight to a slot.
const char *obstacle_to_producer(GlobalMemory *memory, const Production *production,
                                 const Map *copied, int warps);

// The same elements in each thread's run, spread over so many warps. Null if the layout has no
// such form.
Type with_warps(Type tensor, int warps);
