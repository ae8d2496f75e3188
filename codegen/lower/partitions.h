// ttg.warp_specialize: the workers of a kernel, and the forks that give them work.
#pragma once

#include "codegen/lower/lowering.h"

// These bracket a kernel's body, which only the default warps then run.
void begin_workers(Lowering *l, Op kernel);
void end_workers(Lowering *l);

void lower_fork(Lowering *l, Op fork);
bool check_fork(Op fork, bool is_in_kernel, const Target *target);
// For a kernel that has some.
bool check_forks_together(Arena *arena, Op kernel);
