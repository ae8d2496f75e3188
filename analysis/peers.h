// Which ops move data between the blocks of a cluster.
#pragma once

#include "ir/ir.h"

// True for every op whose lowering holds a barrier of the cluster for the sake of shared memory.
bool needs_cluster_barrier(Op op);
