// Instantiates the tt dialect's generated classes, and forwards their hooks to C.
#include "dialects/tt/dialect.h"

#include "dialects/forwarding.h"
#include "dialects/type_storage.h"

#include <mlir/CAPI/Rewrite.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/Interfaces/ControlFlowInterfaces.h>
#include <mlir/Interfaces/FunctionImplementation.h>

#define GET_OP_CLASSES
#include "dialects/tt/TTOps.h.inc"

#include "dialects/tt/TTDialect.cpp.inc"
#include "dialects/tt/TTEnums.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/tt/TTTypes.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/tt/TTOps.cpp.inc"

namespace mlir::tt {
namespace {

struct Inliner : InlinedAnywhere {
  using InlinedAnywhere::InlinedAnywhere;

  void handleTerminator(Operation *op, Block *continuation) const final {
    if (!isa<ReturnOp>(op)) return;
    OperationState branch(op->getLoc(), "cf.br");
    branch.addOperands(op->getOperands());
    branch.addSuccessors(continuation);
    OpBuilder(op).create(branch);
    op->erase();
  }

  void handleTerminator(Operation *op, ValueRange callResults) const final {
    for (auto [result, returned] : llvm::zip(callResults, op->getOperands()))
      result.replaceAllUsesWith(returned);
  }
};

// Goes before MLIR's own patterns, from some of which it must shield an op.
struct CanonicalizedInC : RewritePattern {
  explicit CanonicalizedInC(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/2, context) {}

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const final {
    return success(canonicalize_op(wrap(static_cast<RewriterBase *>(&rewriter)), wrap(op)));
  }
};

} // namespace

void TTDialect::initialize() {
  // NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): it is within MLIR, of an empty lambda.
  addTypes<PointerType, TensorDescType>();
  for (StringRef name : {"arith", "math", "scf", "cf", "ub"}) getContext()->getOrLoadDialect(name);
  addOperations<
#define GET_OP_LIST
#include "dialects/tt/TTOps.cpp.inc"
      >();
  addInterfaces<FoldedInC, Inliner>();
}

void TTDialect::getCanonicalizationPatterns(RewritePatternSet &results) const {
  results.add<CanonicalizedInC>(getContext());
}

Operation *TTDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                          Location loc) {
  return materializeArithConstant(builder, value, type, loc);
}

LogicalResult TTDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  return verifyAttributeInC(op, attribute);
}

ParseResult FuncOp::parse(OpAsmParser &parser, OperationState &result) {
  auto makeType = [](Builder &builder, ArrayRef<Type> inputs, ArrayRef<Type> results,
                     function_interface_impl::VariadicFlag,
                     std::string &) { return builder.getFunctionType(inputs, results); };
  return function_interface_impl::parseFunctionOp(
      parser, result, /*allowVariadic=*/false, getFunctionTypeAttrName(result.name), makeType,
      getArgAttrsAttrName(result.name), getResAttrsAttrName(result.name));
}

void FuncOp::print(OpAsmPrinter &printer) {
  function_interface_impl::printFunctionOp(printer, *this, /*isVariadic=*/false,
                                           getFunctionTypeAttrName(), getArgAttrsAttrName(),
                                           getResAttrsAttrName());
}

LogicalResult CallOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  Operation *callee = symbolTable.lookupNearestSymbolFrom(*this, getCalleeAttr());
  return success(verify_call(wrap(getOperation()), wrap(callee)));
}

} // namespace mlir::tt

using mlir::tt::PointerType;
using mlir::tt::TensorDescType;

MlirType pointer_type_in(MlirType pointee, int address_space) {
  return wrap(PointerType::get(unwrap(pointee).getContext(), unwrap(pointee), address_space));
}

MlirType pointer_pointee(MlirType pointer) {
  auto type = llvm::dyn_cast_if_present<PointerType>(unwrap(pointer));
  return type ? wrap(type.getPointeeType()) : MlirType{};
}

int pointer_address_space(MlirType pointer) {
  auto type = llvm::dyn_cast_if_present<PointerType>(unwrap(pointer));
  return type ? type.getAddressSpace() : 0;
}

MlirType tensordesc_type(MlirType block) {
  auto tensor = llvm::cast<mlir::RankedTensorType>(unwrap(block));
  return wrap(TensorDescType::get(tensor.getContext(), tensor));
}

MlirType tensordesc_block(MlirType descriptor) {
  auto type = llvm::dyn_cast_if_present<TensorDescType>(unwrap(descriptor));
  return type ? wrap(mlir::Type(type.getBlockType())) : MlirType{};
}
