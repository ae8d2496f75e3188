// The C++ that both dialects share: memory resources, and the adapters that hand MLIR's hooks to
// the C functions of dialects/hooks.h.
#pragma once

#include "dialects/hooks.h"

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/CAPI/IR.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/DialectImplementation.h>
#include <mlir/IR/OpImplementation.h>
#include <mlir/Interfaces/FoldInterfaces.h>
#include <mlir/Interfaces/InferTypeOpInterface.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>
#include <mlir/Transforms/InliningUtils.h>

#include <llvm/ADT/TypeSwitch.h>

#include "dialects/tt/TTEnums.h.inc"

namespace mlir::tt {

struct GlobalMemory : SideEffects::Resource::Base<GlobalMemory> {
  StringRef getName() final { return "<GlobalMemory>"; }
};

struct SharedMemory : SideEffects::Resource::Base<SharedMemory> {
  StringRef getName() final { return "<SharedMemory>"; }
};

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

inline void addEffect(void *state, PlainEffect plain, bool inSharedMemory, MlirValue on) {
  MemoryEffects::Effect *kinds[] = {MemoryEffects::Read::get(), MemoryEffects::Write::get(),
                                    MemoryEffects::Allocate::get(), MemoryEffects::Free::get()};
  SideEffects::Resource *memory = GlobalMemory::get();
  if (inSharedMemory) memory = SharedMemory::get();
  Effects &effects = *static_cast<Effects *>(state);
  if (on.ptr) effects.emplace_back(kinds[plain], cast<OpResult>(unwrap(on)), memory);
  else effects.emplace_back(kinds[plain], memory);
}

template <typename ConcreteOp> struct EffectsInC : OpTrait::TraitBase<ConcreteOp, EffectsInC> {
  void getEffects(Effects &effects) {
    report_effects(wrap(this->getOperation()), addEffect, &effects);
  }
};

template <typename ConcreteOp> struct VerifiedInC : OpTrait::TraitBase<ConcreteOp, VerifiedInC> {
  static LogicalResult verifyTrait(Operation *op) { return success(verify_op(wrap(op))); }
};

struct FoldedInC : DialectFoldInterface {
  using DialectFoldInterface::DialectFoldInterface;

  LogicalResult fold(Operation *op, ArrayRef<Attribute> operands,
                     SmallVectorImpl<OpFoldResult> &results) const final {
    if (op->getNumResults() != 1) return failure();
    SmallVector<MlirAttribute> constants;
    for (Attribute operand : operands) constants.push_back(wrap(operand));
    Folded folded = fold_op(wrap(op), constants.data());
    Value value = unwrap(folded.value);
    if (Attribute constant = unwrap(folded.constant)) results.push_back(constant);
    if (value && value != op->getResult(0)) results.push_back(value);
    return success(value || !results.empty());
  }
};

struct InlinedAnywhere : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *, Operation *callee, bool) const final {
    return function_may_be_inlined(wrap(callee));
  }
  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const final { return true; }
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final { return true; }
};

inline Operation *materializeArithConstant(OpBuilder &builder, Attribute value, Type type,
                                           Location loc) {
  Dialect *arith = builder.getContext()->getLoadedDialect("arith");
  return arith->materializeConstant(builder, value, type, loc);
}

inline LogicalResult verifyAttributeInC(Operation *op, NamedAttribute attribute) {
  return success(
      verify_attribute(wrap(op), attribute.getName().data(), wrap(attribute.getValue())));
}

} // namespace mlir::tt
