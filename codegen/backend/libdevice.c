#include "codegen/backend/libdevice.h"

#include "analysis/user_code.h"
#include "codegen/backend/bridge.h"
#include "codegen/backend/llvm_ir.h"
#include "utils/map.h"
#include "utils/platform.h"
#include "utils/vec.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/Comdat.h>
#include <llvm-c/IRReader.h>
#include <string.h>

typedef VEC(LLVMValueRef) LlvmValues;

static const char *function_name(LLVMValueRef function) {
  size_t length = 0;
  return LLVMGetValueName2(function, &length);
}

bool is_from_libdevice(LLVMValueRef function) {
  return is_libdevice_symbol(function_name(function));
}

static bool is_missing(LLVMValueRef function) {
  return LLVMIsDeclaration(function) && LLVMGetFirstUse(function) && !LLVMGetIntrinsicID(function);
}

// Of bitcode, function bodies are read only when the linker asks for them.
static LLVMModuleRef parse_library(LLVMContextRef context, FileData file, const char *path,
                                   const Error *diagnostic, Error *error) {
  LLVMMemoryBufferRef buffer =
      LLVMCreateMemoryBufferWithMemoryRange(file.at, file.size, path, true);
  LLVMModuleRef library = NULL;
  char *message = NULL;
  bool is_bitcode = !strncmp(file.at, "BC\xC0\xDE", 4);
  if (is_bitcode && !LLVMGetBitcodeModuleInContext2(context, buffer, &library)) return library;
  LLVMContextSetDiscardValueNames(context, false); // Text refers to values by name.
  if (is_bitcode || LLVMParseIRInContext2(context, buffer, &library, &message))
    error_set(error, "%s is not LLVM bitcode or text: %s", path,
              message ? message : diagnostic->message);
  LLVMContextSetDiscardValueNames(context, true);
  LLVMDisposeMessage(message);
  LLVMDisposeMemoryBuffer(buffer);
  return library;
}

static bool link_library(Arena *arena, LLVMModuleRef module, const char *path,
                         const Error *diagnostic, Error *error) {
  FileData file;
  if (!read_file(arena, path, &file, error)) return false;
  LLVMModuleRef library =
      parse_library(LLVMGetModuleContext(module), file, path, diagnostic, error);
  if (!library) return false;
  LLVMSetTarget(library, LLVMGetTarget(module));
  LLVMSetDataLayout(library, LLVMGetDataLayoutStr(module));
  return link_needed_symbols(module, library) ||
         fail(error, "cannot link %s: %s", path, diagnostic->message);
}

// Calls. Triton's front end has neither generic pointers nor calls with no result, so a kernel
// passes a global pointer or an i64 for the first, and takes a result that is not there.

static bool is_pointer(LLVMTypeRef type) { return LLVMGetTypeKind(type) == LLVMPointerTypeKind; }

static bool is_address(LLVMTypeRef type) {
  return is_pointer(type) ||
         (LLVMGetTypeKind(type) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) == 64);
}

// Null if the value cannot stand for one of that type.
static LLVMValueRef adapted(LLVMBuilderRef builder, LLVMValueRef value, LLVMTypeRef type) {
  LLVMTypeRef own = LLVMTypeOf(value);
  if (own == type) return value;
  if (LLVMGetTypeKind(own) == LLVMVoidTypeKind) return LLVMConstNull(type);
  if (!is_address(own) || !is_address(type)) return NULL;
  return is_pointer(own) ? LLVMBuildPointerCast(builder, value, type, "")
                         : LLVMBuildIntToPtr(builder, value, type, "");
}

static bool replace_call(Arena *arena, LLVMBuilderRef builder, LLVMValueRef call) {
  LLVMValueRef function = LLVMGetCalledValue(call);
  unsigned count = LLVMCountParams(function);
  if (count != LLVMGetNumArgOperands(call)) return false;
  LLVMPositionBuilderBefore(builder, call);
  LLVMValueRef *arguments = NEW(arena, LLVMValueRef, count);
  for (unsigned i = 0; i < count; i++) {
    arguments[i] = adapted(builder, LLVMGetOperand(call, i), LLVMTypeOf(LLVMGetParam(function, i)));
    if (!arguments[i]) return false;
  }
  LLVMValueRef result =
      LLVMBuildCall2(builder, LLVMGlobalGetValueType(function), function, arguments, count, "");
  if (LLVMGetFirstUse(call)) {
    result = adapted(builder, result, LLVMTypeOf(call));
    if (!result) return false;
    LLVMReplaceAllUsesWith(call, result);
  }
  LLVMInstructionEraseFromParent(call);
  return true;
}

// LLVM would treat a call of the wrong type as unreachable.
static bool match_calls(Arena *arena, LLVMValueRef function, Error *error) {
  LLVMTypeRef type = LLVMGlobalGetValueType(function);
  LlvmValues calls = {0};
  for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef call = LLVMGetUser(use);
    if (LLVMIsACallInst(call) && use == LLVMGetOperandUse(call, LLVMGetNumArgOperands(call)) &&
        LLVMGetCalledFunctionType(call) != type)
      PUSH(arena, calls, call);
  }
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetTypeContext(type));
  bool are_matched = true;
  FOR_EACH (call, calls) are_matched = are_matched && replace_call(arena, builder, *call);
  LLVMDisposeBuilder(builder);
  if (are_matched) return true;
  char *text = LLVMPrintTypeToString(type);
  error_set(error, "%s is called with the wrong types; it is '%s'", function_name(function), text);
  LLVMDisposeMessage(text);
  return false;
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

static void ask_for_inlining(LLVMContextRef context, LLVMValueRef function) {
  unsigned never = LLVMGetEnumAttributeKindForName("noinline", strlen("noinline"));
  unsigned always = LLVMGetEnumAttributeKindForName("alwaysinline", strlen("alwaysinline"));
  if (!LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, never))
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            LLVMCreateEnumAttribute(context, always, 0));
}

static LLVMValueRef first_missing(LLVMModuleRef module, bool only_libdevice) {
  FOR_LLVM_FUNCTIONS (f, module)
    if (is_missing(f) && (!only_libdevice || is_from_libdevice(f))) return f;
  return NULL;
}

bool needs_linking(const Backend *backend, LLVMModuleRef module) {
  return first_missing(module, !backend->options->libraries.count) != NULL;
}

static bool link_libdevice(const Backend *backend, LLVMModuleRef module, const Error *diagnostic,
                           Error *error) {
  LLVMValueRef missing = first_missing(module, true);
  if (!missing) return true;
  const char *path = find_libdevice(backend, error);
  if (!path) return fail(error, "cannot link %s: %s", function_name(missing), error->message);
  if (!link_library(backend->arena, module, path, diagnostic, error)) return false;
  missing = first_missing(module, true);
  return !missing || fail(error, "%s has no function %s", path, function_name(missing));
}

// A library may be broken in ways that its reader does not see.
static bool verify_linked(LLVMModuleRef module, Error *error) {
  char *message = NULL;
  bool is_broken = LLVMVerifyModule(module, LLVMReturnStatusAction, &message);
  if (is_broken) error_set(error, "a library is not valid as LLVM IR: %s", message);
  LLVMDisposeMessage(message);
  return !is_broken;
}

bool link_libraries(const Backend *backend, LLVMModuleRef module, const Error *diagnostic,
                    Error *error) {
  Map own = {.arena = backend->arena};
  FOR_LLVM_FUNCTIONS (f, module)
    if (!LLVMIsDeclaration(f)) set_add(&own, f);
  FOR_EACH (path, backend->options->libraries)
    if (!link_library(backend->arena, module, *path, diagnostic, error) ||
        !verify_linked(module, error))
      return false;
  if (!link_libdevice(backend, module, diagnostic, error)) return false;

  LLVMContextRef context = LLVMGetModuleContext(module);
  FOR_LLVM_FUNCTIONS (f, module) {
    if (LLVMIsDeclaration(f) || set_has(&own, f)) continue;
    if (!match_calls(backend->arena, f, error)) return false;
    LLVMSetLinkage(f, LLVMInternalLinkage);
    LLVMSetComdat(f, NULL);
    if (is_from_libdevice(f)) pin_results(context, f);
    else ask_for_inlining(context, f);
  }
  return true;
}
