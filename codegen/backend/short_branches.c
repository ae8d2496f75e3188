// A warp's lanes seldom agree on which formula their numbers need, so it runs both arms anyway. The
// branch only keeps ptxas from working on several of a thread's elements at once.
#include "codegen/backend/short_branches.h"

#include <stdbool.h>

// TUNING: tanh's longer arm has 12.
enum { MAX_ARM_INSTRUCTIONS = 16 };

// libdevice's assembly is arithmetic, and so is an intrinsic that gives a float.
static bool can_always_run(LLVMValueRef instruction) {
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMCall: {
    LLVMValueRef callee = LLVMGetCalledValue(instruction);
    return LLVMGetTypeKind(LLVMTypeOf(instruction)) == LLVMFloatTypeKind &&
           (LLVMIsAInlineAsm(callee) || LLVMGetIntrinsicID(callee));
  }
  case LLVMFAdd:
  case LLVMFSub:
  case LLVMFMul:
  case LLVMFNeg:
  case LLVMFCmp:
  case LLVMAnd:
  case LLVMOr:
  case LLVMSelect:
  case LLVMBitCast: return true;
  default: return false;
  }
}

static bool is_short_arm(LLVMBasicBlockRef arm, LLVMBasicBlockRef join) {
  LLVMValueRef end = LLVMGetBasicBlockTerminator(arm);
  int count = 0;
  for (LLVMValueRef at = LLVMGetFirstInstruction(arm); at != end; at = LLVMGetNextInstruction(at))
    if (!can_always_run(at) || ++count > MAX_ARM_INSTRUCTIONS) return false;
  return LLVMGetNumSuccessors(end) == 1 && LLVMGetSuccessor(end, 0) == join;
}

void flatten_short_branch(LLVMValueRef function) {
  if (LLVMCountBasicBlocks(function) != 4) return;
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(function));
  if (!LLVMIsABranchInst(branch) || !LLVMIsConditional(branch)) return;
  LLVMBasicBlockRef arms[] = {LLVMGetSuccessor(branch, 0), LLVMGetSuccessor(branch, 1)};
  LLVMBasicBlockRef join = LLVMGetLastBasicBlock(function);
  if (!is_short_arm(arms[0], join) || !is_short_arm(arms[1], join)) return;

  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetTypeContext(LLVMTypeOf(function)));
  LLVMPositionBuilderBefore(builder, branch);
  for (int i = 0; i < 2; i++)
    for (LLVMValueRef at; !LLVMIsATerminatorInst(at = LLVMGetFirstInstruction(arms[i]));) {
      LLVMInstructionRemoveFromParent(at);
      LLVMInsertIntoBuilder(builder, at);
    }
  LLVMDisposeBuilder(builder);
}
