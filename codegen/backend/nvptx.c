// Lowering has already folded and shared what it could, and ptxas optimizes again, so LLVM runs a
// few cheap passes rather than its -O3 list, and then its code generator.
#include "codegen/backend/nvptx.h"

#include "codegen/backend/bridge.h"
#include "codegen/backend/convergence.h"
#include "codegen/backend/debug_scopes.h"
#include "codegen/backend/far_arguments.h"
#include "codegen/backend/generator_passes.h"
#include "codegen/backend/libdevice.h"
#include "codegen/backend/llvm_ir.h"
#include "codegen/backend/long_blocks.h"
#include "codegen/backend/short_branches.h"
#include "codegen/backend/wgmma_inputs.h"
#include "codegen/backend/workarounds.h"
#include "ir/attrs.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <string.h>

static const char TRIPLE[] = "nvptx64-nvidia-cuda";

static const LlvmOption LLVM_OPTIONS[] = {
    // Pointers to shared memory have 32 bits.
    {"nvptx-short-ptr", "true"},
    // codegenprepare starts over after each change to the flow, unless it deems the function huge.
    {"cgpp-huge-func", "0"},
    // Nor should it follow each phi to all the users of its constants.
    {"cgp-optimize-phi-types", "false"},
    // To learn that a value is not zero, instcombine would go through all users of its comparisons.
    {"dom-conditions-max-uses", "0"},
    {NULL}};

// libdevice asks __nvvm_reflect for its settings; its dead variants go before they are inlined.
static const char *const LIBDEVICE_PASSES[] = {"nvvm-reflect", "sroa", "instsimplify",
                                               "simplifycfg", NULL};
static const char *const INLINING_PASSES[] = {"simplifycfg", "always-inline", "globaldce", NULL};
static const char *const OPTIMIZATION_PASSES[] = {"instcombine", "simplifycfg", "licm", NULL};

struct LlvmModule {
  const Backend *backend;
  LLVMContextRef context;
  LLVMModuleRef module;
  LLVMTargetMachineRef machine;
  Error diagnostic; // LLVM's first error; empty while there is none.
  LLVMMemoryBufferRef ptx;
  bool is_abandoned; // After a fatal error, which leaves LLVM's objects half changed.
};

Op first_kernel(Op module) {
  FOR_OPS (op, op_body(module, 0))
    if (exists(op_attr(op, "nvvm.kernel"))) return op;
  return NO_OP;
}

static bool run_guarded(LlvmModule *llvm, void (*run)(void *llvm), Error *error) {
  Error reason;
  llvm->is_abandoned = !run_recoverably(run, llvm, reason.message, sizeof reason.message);
  if (llvm->is_abandoned)
    return fail(error,
                "LLVM cannot compile this kernel: %s\n"
                "note: the target or the PTX version may lack an instruction; try a later "
                "--target or --ptx-version",
                reason.message);
  return !*llvm->diagnostic.message ||
         fail(error, "LLVM cannot compile this kernel: %s", llvm->diagnostic.message);
}

static void keep_first_error(LLVMDiagnosticInfoRef info, void *data) {
  Error *kept = data;
  if (LLVMGetDiagInfoSeverity(info) != LLVMDSError || *kept->message) return;
  char *description = LLVMGetDiagInfoDescription(info);
  error_set(kept, "%s", description);
  LLVMDisposeMessage(description);
}

// Frees the message.
static bool fail_with_message(Error *error, char *message) {
  error_set(error, "LLVM failed: %s", message);
  LLVMDisposeMessage(message);
  return false;
}

static bool create_machine(LlvmModule *llvm, Error *error) {
  const Backend *backend = llvm->backend;
  LLVMTargetRef nvptx = NULL;
  char *message = NULL;
  if (LLVMGetTargetFromTriple(TRIPLE, &nvptx, &message)) return fail_with_message(error, message);
  llvm->machine = LLVMCreateTargetMachine(
      nvptx, TRIPLE, target_ptx_name(backend->target),
      arena_format(backend->arena, "+ptx%d", backend->ptx_version),
      backend->options->debug_info ? LLVMCodeGenLevelNone : LLVMCodeGenLevelDefault,
      LLVMRelocDefault, LLVMCodeModelDefault);
  if (!backend->options->no_fma) allow_fma_contraction(llvm->machine);
  return true;
}

static void annotate(const LlvmModule *llvm, Op module) {
  Context context = op_context(module);
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(llvm->machine);
  char *layout_text = LLVMCopyStringRepOfTargetData(layout);
  op_set_attr(module, "llvm.data_layout", attr_string(context, layout_text));
  op_set_attr(module, "llvm.target_triple", attr_string(context, TRIPLE));
  LLVMDisposeMessage(layout_text);
  LLVMDisposeTargetData(layout);

  int registers = llvm->backend->options->max_registers;
  // Warps that trade registers count on the number that their kernel already names.
  FOR_OPS (op, op_body(module, 0))
    if (registers && exists(op_attr(op, "nvvm.kernel")) && !exists(op_attr(op, "nvvm.maxnreg")))
      op_set_attr(op, "nvvm.maxnreg", attr_i32(context, registers));
}

static bool translate(LlvmModule *llvm, Op module, Error *error) {
  const BackendOptions *options = llvm->backend->options;
  annotate(llvm, module);
  if (!options->no_line_info) add_debug_scopes(llvm->backend->arena, module, options->debug_info);
  llvm->module = translate_unverified(module, llvm->context);
  if (!llvm->module) return fail(error, "the module cannot be translated to LLVM IR");
  mark_convergent_assembly(llvm->module);
  char *message = NULL;
  bool is_broken = LLVMVerifyModule(llvm->module, LLVMReturnStatusAction, &message);
  if (is_broken) error_set(error, "the module is not valid as LLVM IR: %s", message);
  LLVMDisposeMessage(message);
  return !is_broken;
}

LlvmModule *llvm_module_translate(const Backend *backend, Op module, Error *error) {
  initialize_nvptx(LLVM_OPTIONS);
  LlvmModule *llvm = NEW(backend->arena, LlvmModule, 1);
  llvm->backend = backend;
  llvm->context = LLVMContextCreate();
  LLVMContextSetDiscardValueNames(llvm->context, true);
  LLVMContextSetDiagnosticHandler(llvm->context, keep_first_error, &llvm->diagnostic);
  if (create_machine(llvm, error) && translate(llvm, module, error)) return llvm;
  llvm_module_free(llvm);
  return NULL;
}

void llvm_module_free(LlvmModule *llvm) {
  if (!llvm || llvm->is_abandoned) return;
  if (llvm->ptx) LLVMDisposeMemoryBuffer(llvm->ptx);
  if (llvm->module) LLVMDisposeModule(llvm->module);
  if (llvm->machine) LLVMDisposeTargetMachine(llvm->machine);
  LLVMContextDispose(llvm->context);
}

static void inline_libdevice(void *data) {
  LlvmModule *llvm = data;
  run_llvm_passes(llvm->machine, llvm->module, LIBDEVICE_PASSES);
  FOR_LLVM_FUNCTIONS (f, llvm->module)
    if (is_from_libdevice(f)) {
      flatten_short_branch(f);
      call_out_for_far_arguments(f);
    }
  run_llvm_passes(llvm->machine, llvm->module, INLINING_PASSES);
}

bool llvm_module_link(LlvmModule *llvm, Error *error) {
  return !needs_linking(llvm->backend, llvm->module) ||
         (link_libraries(llvm->backend, llvm->module, &llvm->diagnostic, error) &&
          run_guarded(llvm, inline_libdevice, error));
}

static bool has_function_to_inline(LLVMModuleRef module) {
  unsigned always = LLVMGetEnumAttributeKindForName("alwaysinline", strlen("alwaysinline"));
  FOR_LLVM_FUNCTIONS (f, module)
    if (LLVMGetEnumAttributeAtIndex(f, LLVMAttributeFunctionIndex, always)) return true;
  return false;
}

static void optimize(void *data) {
  LlvmModule *llvm = data;
  if (has_function_to_inline(llvm->module))
    run_llvm_passes(llvm->machine, llvm->module, INLINING_PASSES);
  if (!shape_of_module(llvm->module).is_crowded)
    run_llvm_passes(llvm->machine, llvm->module, OPTIMIZATION_PASSES);
}

bool llvm_module_optimize(LlvmModule *llvm, Error *error) {
  return llvm->backend->options->debug_info || run_guarded(llvm, optimize, error);
}

// Output

const char *llvm_module_text(const LlvmModule *llvm) {
  char *text = LLVMPrintModuleToString(llvm->module);
  const char *kept = arena_string(llvm->backend->arena, text, strlen(text));
  LLVMDisposeMessage(text);
  return kept;
}

static void generate(void *data) {
  LlvmModule *llvm = data;
  avoid_miscompiled_instructions(llvm->module);
  keep_wgmma_inputs_alive(llvm->module);
  bool is_cut = cut_long_blocks(llvm->backend->arena, llvm->module);
  ModuleShape shape = shape_of_module(llvm->module);
  shape.is_cut = is_cut;
  llvm->ptx = generate_assembly(llvm->machine, llvm->module, is_pass_wanted, &shape);
}

const char *llvm_module_ptx(LlvmModule *llvm, Error *error) {
  return run_guarded(llvm, generate, error) ? LLVMGetBufferStart(llvm->ptx) : NULL;
}
