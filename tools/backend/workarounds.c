#include "tools/backend/workarounds.h"

#include <stdbool.h>

static LLVMTypeRef scalar_type(LLVMValueRef value) {
  LLVMTypeRef type = LLVMTypeOf(value);
  return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
}

// From sm_90 on, LLVM 22 makes 1 of true, where it should be -1.
static bool is_signed_bit_to_bf16(LLVMValueRef instruction) {
  return LLVMGetInstructionOpcode(instruction) == LLVMSIToFP &&
         LLVMGetTypeKind(scalar_type(instruction)) == LLVMBFloatTypeKind &&
         LLVMGetIntTypeWidth(scalar_type(LLVMGetOperand(instruction, 0))) == 1;
}

static void replace_by_select(LLVMBuilderRef builder, LLVMValueRef cast) {
  LLVMTypeRef type = LLVMTypeOf(cast);
  LLVMPositionBuilderBefore(builder, cast);
  LLVMReplaceAllUsesWith(cast, LLVMBuildSelect(builder, LLVMGetOperand(cast, 0),
                                               LLVMConstReal(type, -1), LLVMConstNull(type), ""));
  LLVMInstructionEraseFromParent(cast);
}

static void mend_block(LLVMBuilderRef builder, LLVMBasicBlockRef block) {
  for (LLVMValueRef instruction = LLVMGetFirstInstruction(block), next; instruction;
       instruction = next) {
    next = LLVMGetNextInstruction(instruction);
    if (is_signed_bit_to_bf16(instruction)) replace_by_select(builder, instruction);
  }
}

void avoid_miscompiled_instructions(LLVMModuleRef module) {
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
  for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
       function = LLVMGetNextFunction(function))
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
      mend_block(builder, block);
  LLVMDisposeBuilder(builder);
}
