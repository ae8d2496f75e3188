#include "codegen/backend/workarounds.h"

#include "codegen/backend/llvm_ir.h"

#include <stdbool.h>
#include <stddef.h>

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

static bool is_negative_constant(LLVMValueRef value) {
  return LLVMIsAConstantInt(value) && LLVMConstIntGetSExtValue(value) < 0;
}

// Whether it starts at a constant, and either is negative there or counts down.
static bool may_count_past_zero(LLVMValueRef value) {
  bool has_constant = false, is_negative = false;
  for (unsigned i = 0; LLVMIsAPHINode(value) && i < LLVMCountIncoming(value); i++) {
    LLVMValueRef incoming = LLVMGetIncomingValue(value, i);
    bool is_step = LLVMIsAInstruction(incoming) && LLVMGetInstructionOpcode(incoming) == LLVMAdd;
    has_constant |= LLVMIsAConstantInt(incoming) != NULL;
    is_negative |= is_negative_constant(is_step ? LLVMGetOperand(incoming, 1) : incoming);
  }
  return has_constant && is_negative;
}

// ptxas 12.8 and 13.0 move a counter's comparison with a constant to after its step, and add the
// step to the constant. If the comparison is unsigned, that is wrong where the counter passes zero.
static bool is_unsigned_test_of_counter(LLVMValueRef instruction) {
  if (!LLVMIsAICmpInst(instruction)) return false;
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(instruction);
  LLVMValueRef bound = LLVMGetOperand(instruction, 1);
  return predicate >= LLVMIntUGT && predicate <= LLVMIntULE && LLVMIsAConstantInt(bound) &&
         LLVMGetIntTypeWidth(LLVMTypeOf(bound)) <= 64 &&
         may_count_past_zero(LLVMGetOperand(instruction, 0));
}

// Inverting both sides reverses their order. LLVM would undo that, so it is done in assembly.
static void compare_inverted(LLVMBuilderRef builder, LLVMValueRef comparison) {
  static const char text[] = "xor.b64 $0, $1, -1;", constraints[] = "=l,l";
  LLVMValueRef counter = LLVMGetOperand(comparison, 0), bound = LLVMGetOperand(comparison, 1);
  LLVMTypeRef wide = LLVMInt64TypeInContext(LLVMGetTypeContext(LLVMTypeOf(counter)));
  LLVMTypeRef signature = LLVMFunctionType(wide, &wide, 1, false);
  LLVMValueRef invert =
      LLVMGetInlineAsm(signature, text, sizeof text - 1, constraints, sizeof constraints - 1, false,
                       false, LLVMInlineAsmDialectATT, false);
  LLVMPositionBuilderBefore(builder, comparison);
  counter = LLVMBuildZExtOrBitCast(builder, counter, wide, "");
  LLVMValueRef left = LLVMConstInt(wide, ~LLVMConstIntGetZExtValue(bound), false);
  LLVMValueRef right = LLVMBuildCall2(builder, signature, invert, &counter, 1, "");
  LLVMReplaceAllUsesWith(comparison,
                         LLVMBuildICmp(builder, LLVMGetICmpPredicate(comparison), left, right, ""));
  LLVMInstructionEraseFromParent(comparison);
}

static void mend_block(LLVMBuilderRef builder, LLVMBasicBlockRef block) {
  for (LLVMValueRef instruction = LLVMGetFirstInstruction(block), next; instruction;
       instruction = next) {
    next = LLVMGetNextInstruction(instruction);
    if (is_signed_bit_to_bf16(instruction)) replace_by_select(builder, instruction);
    else if (is_unsigned_test_of_counter(instruction)) compare_inverted(builder, instruction);
  }
}

void avoid_miscompiled_instructions(LLVMModuleRef module) {
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
  FOR_LLVM_FUNCTIONS (function, module)
    FOR_LLVM_BLOCKS (block, function) mend_block(builder, block);
  LLVMDisposeBuilder(builder);
}
