// Reducing a huge angle takes three times the code of the rest, which every element would get a
// copy of:
//
//   sin(x):  if |x| is huge: a loop over a table        sin(x):  a polynomial
//            a polynomial                          ->            if |x| is huge: far(x)
#include "codegen/backend/far_arguments.h"

#include "codegen/backend/bridge.h"

#include <string.h>

static bool is_of_one_float(LLVMValueRef function) {
  return LLVMCountParams(function) == 1 &&
         LLVMGetTypeKind(LLVMTypeOf(LLVMGetParam(function, 0))) == LLVMFloatTypeKind;
}

static bool is_join(LLVMBasicBlockRef block) {
  return LLVMIsAPHINode(LLVMGetFirstInstruction(block)) != NULL;
}

static LLVMValueRef copy_out_of_line(LLVMValueRef function, LLVMContextRef context) {
  LLVMValueRef copy = clone_function(function);
  unsigned always = LLVMGetEnumAttributeKindForName("alwaysinline", strlen("alwaysinline"));
  unsigned never = LLVMGetEnumAttributeKindForName("noinline", strlen("noinline"));
  LLVMRemoveEnumAttributeAtIndex(copy, LLVMAttributeFunctionIndex, always);
  LLVMAddAttributeAtIndex(copy, LLVMAttributeFunctionIndex,
                          LLVMCreateEnumAttribute(context, never, 0));
  LLVMSetValueName2(copy, "far", strlen("far"));
  return copy;
}

void call_out_for_far_arguments(LLVMValueRef function) {
  if (LLVMIsDeclaration(function) || !is_of_one_float(function)) return;
  LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(function);
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(entry);
  if (!LLVMIsAAllocaInst(LLVMGetFirstInstruction(entry)) || !LLVMIsABranchInst(branch) ||
      !LLVMIsConditional(branch))
    return;
  unsigned detour = is_join(LLVMGetSuccessor(branch, 0));
  LLVMValueRef end = LLVMGetBasicBlockTerminator(LLVMGetLastBasicBlock(function));
  if (is_join(LLVMGetSuccessor(branch, detour)) || !is_join(LLVMGetSuccessor(branch, !detour)) ||
      !LLVMIsAReturnInst(end))
    return;

  LLVMTypeRef type = LLVMGlobalGetValueType(function);
  LLVMContextRef context = LLVMGetTypeContext(type);
  LLVMValueRef copy = copy_out_of_line(function, context), x = LLVMGetParam(function, 0);
  LLVMValueRef test = LLVMGetCondition(branch);
  LLVMSetCondition(branch, LLVMConstInt(LLVMTypeOf(test), detour, false));
  LLVMBasicBlockRef near = LLVMGetInstructionParent(end), ways[2];
  split_block_before(end);
  ways[!detour] = LLVMGetInstructionParent(end);
  ways[detour] = LLVMAppendBasicBlockInContext(context, function, "");
  LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(near));
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(builder, near);
  LLVMBuildCondBr(builder, test, ways[0], ways[1]);
  LLVMPositionBuilderAtEnd(builder, ways[detour]);
  LLVMBuildRet(builder, LLVMBuildCall2(builder, type, copy, &x, 1, ""));
  LLVMDisposeBuilder(builder);
}
