// Reading LLVM IR. The body of a loop here must not erase what the loop is at.
#pragma once

#include <llvm-c/Core.h>
#include <stddef.h>

#define FOR_LLVM_FUNCTIONS(f, module)                                                              \
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; (f) = LLVMGetNextFunction(f))
#define FOR_LLVM_BLOCKS(block, f)                                                                  \
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(f); block;                                 \
       (block) = LLVMGetNextBasicBlock(block))
#define FOR_INSTRUCTIONS(at, block)                                                                \
  for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; (at) = LLVMGetNextInstruction(at))

// Null unless the instruction is a call of inline assembly.
static inline const char *assembly_called_by(LLVMValueRef instruction) {
  LLVMValueRef callee = LLVMIsACallInst(instruction) ? LLVMGetCalledValue(instruction) : NULL;
  size_t length = 0;
  return LLVMIsAInlineAsm(callee) ? LLVMGetInlineAsmAsmString(callee, &length) : NULL;
}
