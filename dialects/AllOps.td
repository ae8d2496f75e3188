// The ops that get C accessors, and all that the reference describes.

include "dialects/nvg/NVGOps.td"
include "dialects/nvws/NVWSOps.td"
include "dialects/tt/TTOps.td"
include "dialects/ttg/TTGLayouts.td"
include "dialects/ttg/TTGOps.td"
include "dialects/ttng/TTNGOps.td"
include "mlir/Dialect/Arith/IR/ArithOps.td"
include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.td"
include "mlir/Dialect/Math/IR/MathOps.td"
include "mlir/Dialect/SCF/IR/SCFOps.td"
include "mlir/Dialect/UB/IR/UBOps.td"
