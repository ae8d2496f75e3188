// Which ops move data between the blocks of a cluster.
#pragma once

#include "ir/ir.h"

// Whether storing the tensor to the buffer, or loading it from there, reaches another block.
bool access_leaves_block(Type tensor, Type memdesc, bool stores);

// True for every op whose lowering holds a barrier of the cluster for the sake of shared memory.
bool needs_cluster_barrier(Op op);
