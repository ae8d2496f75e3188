#include "codegen/backend/convergence.h"

#include "codegen/backend/llvm_ir.h"

#include <stdbool.h>
#include <string.h>

// Marking all assembly would also keep loads and arithmetic from moving.
static bool is_collective(LLVMValueRef instruction) {
  const char *text = assembly_called_by(instruction);
  return text && (strstr(text, ".sync") || strstr(text, ".aligned") || strstr(text, "bar."));
}

void mark_convergent_assembly(LLVMModuleRef module) {
  unsigned kind = LLVMGetEnumAttributeKindForName("convergent", strlen("convergent"));
  LLVMAttributeRef convergent = LLVMCreateEnumAttribute(LLVMGetModuleContext(module), kind, 0);
  FOR_LLVM_FUNCTIONS (f, module)
    FOR_LLVM_BLOCKS (b, f)
      FOR_INSTRUCTIONS (i, b)
        if (is_collective(i)) LLVMAddCallSiteAttribute(i, LLVMAttributeFunctionIndex, convergent);
}
