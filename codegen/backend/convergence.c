#include "codegen/backend/convergence.h"

#include <stdbool.h>
#include <string.h>

// Marking all assembly would also keep loads and arithmetic from moving.
static bool is_collective(LLVMValueRef instruction) {
  if (!LLVMIsACallInst(instruction) || !LLVMIsAInlineAsm(LLVMGetCalledValue(instruction)))
    return false;
  size_t length = 0;
  const char *text = LLVMGetInlineAsmAsmString(LLVMGetCalledValue(instruction), &length);
  return strstr(text, ".sync") || strstr(text, ".aligned") || strstr(text, "bar.");
}

void mark_convergent_assembly(LLVMModuleRef module) {
  unsigned kind = LLVMGetEnumAttributeKindForName("convergent", strlen("convergent"));
  LLVMAttributeRef convergent = LLVMCreateEnumAttribute(LLVMGetModuleContext(module), kind, 0);
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(f); b; b = LLVMGetNextBasicBlock(b))
      for (LLVMValueRef i = LLVMGetFirstInstruction(b); i; i = LLVMGetNextInstruction(i))
        if (is_collective(i)) LLVMAddCallSiteAttribute(i, LLVMAttributeFunctionIndex, convergent);
}
