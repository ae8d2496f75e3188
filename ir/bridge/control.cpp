#include "ir/bridge/control.h"

#include <mlir/CAPI/IR.h>
#include <mlir/Interfaces/ControlFlowInterfaces.h>
#include <mlir/Interfaces/LoopLikeInterface.h>

using namespace mlir;

static RegionBranchOpInterface as_sequential(Operation *op) {
  return op->hasTrait<OpTrait::HasParallelRegion>() ? nullptr
                                                    : dyn_cast<RegionBranchOpInterface>(op);
}

bool op_branches_to_regions(MlirOperation op) { return as_sequential(unwrap(op)) != nullptr; }

static void visit_regions(RegionBranchOpInterface holder, RegionBranchPoint from,
                          const ControlVisitor *visitor) {
  SmallVector<RegionSuccessor> successors;
  holder.getSuccessorRegions(from, successors);
  for (RegionSuccessor to : successors) {
    Block *block = to.isParent() ? nullptr : &to.getSuccessor()->front();
    visitor->edge(visitor->data, wrap(block), wrap(holder.getOperation()));
    OperandRange operands = holder.getSuccessorOperands(from, to);
    for (auto [i, input] : llvm::enumerate(to.getSuccessorInputs()))
      visitor->forward(visitor->data, operands.getBeginOperandIndex() + i, wrap(input));
  }
}

static void visit_blocks(Operation *op, const ControlVisitor *visitor) {
  for (Block *to : op->getSuccessors()) visitor->edge(visitor->data, wrap(to), wrap(op));
  if (auto branch = dyn_cast<BranchOpInterface>(op))
    for (unsigned i = 0; i < op->getNumOperands(); i++)
      if (std::optional<BlockArgument> to = branch.getSuccessorBlockArgument(i))
        visitor->forward(visitor->data, i, wrap(*to));
}

void visit_control(MlirOperation op, const ControlVisitor *visitor) {
  Operation *from = unwrap(op);
  if (from->hasSuccessors()) visit_blocks(from, visitor);
  if (auto holder = as_sequential(from))
    visit_regions(holder, RegionBranchPoint::parent(), visitor);
  if (auto terminator = dyn_cast<RegionBranchTerminatorOpInterface>(from))
    if (auto holder = as_sequential(from->getParentOp()))
      visit_regions(holder, terminator, visitor);
}
