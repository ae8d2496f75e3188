// What a module records about the GPU that it is for. Each takes any op in the module.
#pragma once

#include "gpu/layout.h"
#include "ir/ir.h"

// On a module that is to be lowered for a PTX too old for all its target's features: 83 is 8.3.
#define PTX_VERSION_ATTRIBUTE "ttg.ptx_version"
// On TTIR that is to get layouts for another number of warps than was asked for.
#define CHOSEN_WARPS_ATTRIBUTE "ttg.chosen_warps"

// Null if the module names no target, or one that we do not know.
const Target *module_target(Op op);
// The target named `given`; if that is null the module's, or the default. Reports an unknown name.
const Target *module_choose_target(Op module, const char *given);
// The warps that run `op` in each block; 0 before --convert-to-gpu.
int module_num_warps(Op op);
// The warps of one region of a ttg.warp_specialize.partitions.
int partition_num_warps(Op partitions, int index);
int module_num_ctas(Op op);
Team module_team(Op op);
// 32 unless the module says otherwise, which check_support refuses.
int module_warp_size(Op op);

void module_set_target(Op module, const Target *target);
void module_set_threads(Op module, Team team);
