#include "ir/bridge/core.h"

#include <mlir/CAPI/IR.h>
#include <mlir/IR/Diagnostics.h>
#include <mlir/IR/Dominance.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>
#include <mlir/Transforms/CSE.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>
#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

MlirOperation bridge_previous_op(MlirOperation op) { return wrap(unwrap(op)->getPrevNode()); }

MlirOperation bridge_last_op(MlirBlock block) {
  return wrap(unwrap(block)->empty() ? nullptr : &unwrap(block)->back());
}

MlirLocation bridge_file_location(MlirLocation loc) {
  FileLineColRange found = unwrap(loc)->findInstanceOf<FileLineColRange>();
  return found ? wrap(Location(found)) : MlirLocation{nullptr};
}

void bridge_emit_warning(MlirLocation loc, const char *message) {
  emitWarning(unwrap(loc), message);
}

void bridge_emit_remark(MlirLocation loc, const char *message) { emitRemark(unwrap(loc), message); }

bool op_has_no_effects(MlirOperation op) { return isMemoryEffectFree(unwrap(op)); }
bool op_is_speculatable(MlirOperation op) { return isSpeculatable(unwrap(op)); }

bool op_may_write_memory(MlirOperation op) {
  auto effects = getEffectsRecursively(unwrap(op));
  return !effects || llvm::any_of(*effects, [](const MemoryEffects::EffectInstance &effect) {
    return isa<MemoryEffects::Write, MemoryEffects::Free>(effect.getEffect());
  });
}

bool op_is_dead(MlirOperation op) { return isOpTriviallyDead(unwrap(op)); }
bool op_is_terminator(MlirOperation op) { return unwrap(op)->hasTrait<OpTrait::IsTerminator>(); }
bool op_is_elementwise(MlirOperation op) { return unwrap(op)->hasTrait<OpTrait::Elementwise>(); }
bool op_is_commutative(MlirOperation op) { return unwrap(op)->hasTrait<OpTrait::IsCommutative>(); }

bool value_dominates(MlirValue value, MlirOperation op) {
  return DominanceInfo().properlyDominates(unwrap(value), unwrap(op));
}

void eliminate_common_subexpressions(MlirOperation root) {
  IRRewriter rewriter(unwrap(root)->getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, unwrap(root));
}

void eliminate_dead_code(MlirOperation root) {
  IRRewriter rewriter(unwrap(root)->getContext());
  (void)eraseUnreachableBlocks(rewriter, unwrap(root)->getRegions());
  (void)runRegionDCE(rewriter, unwrap(root)->getRegions());
}

MlirAttribute fold_on_constants(MlirOperation op, const MlirAttribute *operands) {
  OwningOpRef<Operation *> copy = unwrap(op)->clone(); // A folder may change its op.
  SmallVector<Attribute> constants;
  SmallVector<OpFoldResult> results;
  (void)copy.get()->fold(unwrapList(copy.get()->getNumOperands(), operands, constants), results);
  if (results.size() != 1) return {};
  for (OpOperand &operand : copy.get()->getOpOperands())
    if (results[0] == OpFoldResult(operand.get())) return operands[operand.getOperandNumber()];
  return wrap(dyn_cast<Attribute>(results[0]));
}

void canonicalize_ops(MlirOperation root) {
  MLIRContext *context = unwrap(root)->getContext();
  RewritePatternSet patterns(context);
  for (Dialect *dialect : context->getLoadedDialects())
    dialect->getCanonicalizationPatterns(patterns);
  for (RegisteredOperationName name : context->getRegisteredOperations())
    name.getCanonicalizationPatterns(patterns, context);
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal().setRegionSimplificationLevel(GreedySimplifyRegionLevel::Normal);
  (void)applyPatternsGreedily(unwrap(root), std::move(patterns), config);
}
