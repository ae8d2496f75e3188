// Which threads run a region, and how they share their block's warps, barriers and registers.
//
// A kernel runs on its block's first warps, the default warps. A ttg.warp_specialize runs its
// default region on those, and its partitions on further warps, the workers.
#pragma once

#include "gpu/target.h"
#include "ir/ir.h"

// On a lowered module with workers: the warps that a launch must start in each block.
#define TOTAL_WARPS_ATTRIBUTE "ttg.total-num-warps"
// On a module with budgets: the most registers that each thread starts with.
#define MAX_REGISTERS_ATTRIBUTE "ttg.maxnreg"

// The hardware changes register budgets, and runs wgmma, for aligned groups of this many warps.
enum { WARP_GROUP_WARPS = 4, REGISTER_STEP = 8 };

// A block's named barriers.
enum { DEFAULT_BARRIER, FORK_BARRIER, FIRST_PARTITION_BARRIER, NAMED_BARRIERS = 16 };

// The same warps in each block of the cluster.
typedef struct Threads {
  int first_warp, warps;
  int barrier;
} Threads;

// Takes any op of the module.
Threads default_threads(Op op);

// The default threads, unless the function is a partition's own.
Threads function_threads(Op function);
void set_function_threads(Op function, Threads threads);

// The regions of an op that run at the same time: a ttg.warp_specialize's default region and then
// its partitions. Any other op has none.
int concurrent_region_count(Op op);
Region concurrent_region(Op op, int index);
Threads concurrent_threads(Op op, int index);

// The ttg.warp_specialize ops under an op, in the order of the text.
Ops forks_under(Arena *arena, Op root);
// The most that a kernel can have: a fork is named by the number of default threads that vote.
int fork_limit(Op op);

typedef struct BlockPlan {
  int warps; // Default warps and workers.
  // Registers of a thread: at the launch, and between forks. All 0 if budgets never change.
  int launch_registers, default_registers, idle_registers;
} BlockPlan;

// The most that each thread can start with, if so many warps share a multiprocessor.
int launch_registers(int warps);
BlockPlan plan_block(Op module, const Target *target);
// The budget of a warp while the op runs.
int fork_registers(const BlockPlan *plan, Op fork, int warp);
