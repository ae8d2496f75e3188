#include "codegen/backend/libdevice.h"

#include "codegen/backend/bridge.h"
#include "utils/platform.h"

#include <llvm-c/BitReader.h>
#include <string.h>

static const char *function_name(LLVMValueRef function) {
  size_t length = 0;
  return LLVMGetValueName2(function, &length);
}

static bool is_from_libdevice(LLVMValueRef function) {
  return !strncmp(function_name(function), "__nv_", strlen("__nv_"));
}

static bool needs_libdevice(LLVMValueRef function) {
  return LLVMIsDeclaration(function) && LLVMGetFirstUse(function) && is_from_libdevice(function);
}

// Function bodies are read only when the linker asks for them.
static LLVMModuleRef open_library(Arena *arena, LLVMModuleRef module, const char *path,
                                  const Error *diagnostic, Error *error) {
  FileData bitcode;
  if (!read_file(arena, path, &bitcode, error)) return NULL;
  LLVMMemoryBufferRef buffer =
      LLVMCreateMemoryBufferWithMemoryRange(bitcode.at, bitcode.size, path, false);
  LLVMModuleRef library = NULL;
  if (LLVMGetBitcodeModuleInContext2(LLVMGetModuleContext(module), buffer, &library)) {
    LLVMDisposeMemoryBuffer(buffer);
    error_set(error, "%s is not LLVM bitcode: %s", path, diagnostic->message);
    return NULL;
  }
  LLVMSetTarget(library, LLVMGetTarget(module));
  LLVMSetDataLayout(library, LLVMGetDataLayoutStr(module));
  return library;
}

// LLVM would link a call of the wrong type, and then treat it as unreachable.
static bool check_calls(LLVMModuleRef module, LLVMModuleRef library, const char *path,
                        Error *error) {
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f)) {
    if (!needs_libdevice(f)) continue;
    LLVMValueRef defined = LLVMGetNamedFunction(library, function_name(f));
    if (!defined) return fail(error, "%s has no function %s", path, function_name(f));
    if (LLVMGlobalGetValueType(defined) == LLVMGlobalGetValueType(f)) continue;
    char *type = LLVMPrintTypeToString(LLVMGlobalGetValueType(defined));
    error_set(error, "%s is called with the wrong types; it is '%s'", function_name(f), type);
    LLVMDisposeMessage(type);
    return false;
  }
  return true;
}

// A function such as sin branches, and ends in a polynomial of several values. LLVM would sink that
// to its use, past the branches of all later calls, and keep those values in registers meanwhile.
// A use right after each call holds it in place, and leaves nothing in the PTX.
static void pin_results(LLVMContextRef context, LLVMValueRef function) {
  LLVMTypeRef result = LLVMGetReturnType(LLVMGlobalGetValueType(function));
  LLVMTypeKind kind = LLVMGetTypeKind(result);
  if (LLVMCountBasicBlocks(function) <= 1 ||
      (kind != LLVMFloatTypeKind && kind != LLVMDoubleTypeKind))
    return;
  LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(context), &result, 1, false);
  LLVMValueRef nothing =
      LLVMGetInlineAsm(type, "", 0, kind == LLVMFloatTypeKind ? "f" : "d", 1,
                       /*HasSideEffects=*/true, false, LLVMInlineAsmDialectATT, false);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef call = LLVMGetUser(use);
    if (!LLVMIsACallInst(call) || !LLVMGetFirstUse(call) ||
        is_from_libdevice(LLVMGetBasicBlockParent(LLVMGetInstructionParent(call))))
      continue;
    LLVMPositionBuilderBefore(builder, LLVMGetNextInstruction(call));
    LLVMBuildCall2(builder, type, nothing, &call, 1, "");
  }
  LLVMDisposeBuilder(builder);
}

static LLVMValueRef first_needed(LLVMModuleRef module) {
  LLVMValueRef needed = LLVMGetFirstFunction(module);
  while (needed && !needs_libdevice(needed)) needed = LLVMGetNextFunction(needed);
  return needed;
}

bool calls_libdevice(LLVMModuleRef module) { return first_needed(module) != NULL; }

bool link_libdevice(const Backend *backend, LLVMModuleRef module, const Error *diagnostic,
                    Error *error) {
  const char *path = find_libdevice(backend, error);
  if (!path)
    return fail(error, "cannot link %s: %s", function_name(first_needed(module)), error->message);
  LLVMModuleRef library = open_library(backend->arena, module, path, diagnostic, error);
  if (!library) return false;
  if (!check_calls(module, library, path, error)) {
    LLVMDisposeModule(library);
    return false;
  }
  if (!link_needed_symbols(module, library))
    return fail(error, "cannot link %s: %s", path, diagnostic->message);

  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f)) {
    if (!is_from_libdevice(f) || LLVMIsDeclaration(f)) continue;
    LLVMSetLinkage(f, LLVMInternalLinkage);
    pin_results(LLVMGetModuleContext(module), f);
  }
  return true;
}
