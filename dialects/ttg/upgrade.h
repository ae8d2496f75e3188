// Opens the cluster TTGIR that the first release wrote.
#pragma once

#include "ir/ir.h"

// Rewrites the layouts under `op` whose warps count those of all its blocks. The verifier calls it,
// as that is the first of our code to see a whole module, from text or bytecode, in any tool. Only
// the op's ttg.num-warps and ttg.num-ctas need to have been verified.
void upgrade_cluster_layouts(Op op);
