// Every op of the tt dialect.

include "dialects/tt/TTElementwiseOps.td"
include "dialects/tt/TTMemoryOps.td"
include "dialects/tt/TTProgramOps.td"
include "dialects/tt/TTTensorOps.td"
