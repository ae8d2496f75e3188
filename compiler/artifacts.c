// What a compilation hands out, and the steps of the back end that lead to it.
#include "analysis/flow.h"
#include "analysis/scratch.h"
#include "codegen/backend/ptxas.h"
#include "codegen/backend/symbols.h"
#include "codegen/lower/lowering.h"
#include "compiler/compilation.h"
#include "compiler/metadata.h"
#include "compiler/parameters.h"
#include "compiler/summary.h"
#include "dialects/tt/functions.h"
#include "ir/attrs.h"

#include <string.h>

bool compilation_check_has_kernel(Compilation *c) {
  Map called = called_functions(&c->arena, c->module);
  Op first = NO_OP, inner = NO_OP;
  FOR_OPS (op, op_body(c->module, 0)) {
    if (exists(op_attr(op, "nvvm.kernel"))) return true;
    if (!strcmp(op_name(op), "builtin.module") && !exists(inner)) inner = op;
    if (op_kind(op) != OP_TT_FUNC || !exists(op_body(op, 0)) || !function_is_public(op)) continue;
    if (is_kernel(op, set_has(&called, tt_func_sym_name(op)))) return true;
    if (!exists(first)) first = op;
  }
  if (!exists(first) && exists(inner))
    return loc_error(op_loc(inner), "there is no kernel to compile outside this module; a file "
                                    "with several modules must be cut down to one");
  if (!exists(first))
    return compilation_fail(c, TT_KIND_INVALID,
                            "there is no kernel to compile: no tt.func is public");
  return loc_error(op_loc(first), "there is no kernel to compile: '%s' is public, but %s",
                   tt_func_sym_name(first),
                   is_kernel(first, false)
                       ? "it calls itself or is called, and a kernel cannot be; move its body to a "
                         "private function, and call that"
                       : "it returns values, and a kernel cannot");
}

// Names must be valid before lowering adds symbols of its own, and it declares external functions.
static bool lower(Compilation *c) {
  for (Stage stage = STAGE_TTGIR; stage <= STAGE_LLVM; stage++)
    if (!compilation_advance(c, stage) || !compilation_check_has_kernel(c) ||
        !make_function_names_valid(&c->arena, c->module))
      return false;
  return keep_scratch_parameters(&c->arena, c->module,
                                 scratch_parameter_count(c->options.scratch_parameters));
}

static bool choose_ptx_version(Compilation *c) {
  Error error;
  if (!settle_ptx_version(&c->backend, &error))
    return compilation_fail(c, TT_KIND_TOOLKIT, error.message);
  compilation_end_step(c, "find ptxas");
  return !exists(op_attr(c->module, MAKES_TENSOR_MAPS_ATTRIBUTE)) ||
         require_tensor_maps(&c->backend, &error) ||
         compilation_fail(c, TT_KIND_PTX_VERSION, error.message);
}

static bool make_llvm(Compilation *c) {
  if (c->llvm) return true;
  if (!lower(c) || !choose_ptx_version(c)) return false;
  Error error;
  c->llvm = llvm_module_translate(&c->backend, c->module, &error);
  compilation_end_step(c, "translate to LLVM");
  if (!c->llvm) return compilation_fail(c, TT_KIND_UNSUPPORTED, error.message);
  if (!llvm_module_link(c->llvm, &error))
    return compilation_fail(c, TT_KIND_TOOLKIT, error.message);
  if (!llvm_module_optimize(c->llvm, &error))
    return compilation_fail(c, TT_KIND_BACKEND, error.message);
  compilation_end_step(c, "LLVM passes");
  return true;
}

const char *compilation_ptx(Compilation *c) {
  if (c->ptx || !make_llvm(c)) return c->ptx;
  Error error;
  c->ptx = llvm_module_ptx(c->llvm, &error);
  if (!c->ptx) compilation_fail(c, TT_KIND_BACKEND, error.message);
  compilation_end_step(c, "LLVM code generation");
  return c->ptx;
}

const char *compilation_metadata(Compilation *c) {
  return lower(c) ? kernel_metadata_json(&c->arena, c->module, c->backend.target, &c->options)
                  : NULL;
}

// The artefacts. Each maker gives null data on failure.

static FileData text_data(const char *text) {
  return (FileData){(char *)text, text ? strlen(text) : 0};
}

static FileData make_summary(Compilation *c) {
  return text_data(module_summary_json(&c->arena, c->module, c->stage, c->backend.target));
}

// With locations, so that the later stages still know the source lines.
static FileData make_ttgir(Compilation *c) {
  if (c->stage == STAGE_LLVM)
    report(op_loc(c->module), SEVERITY_ERROR, "cannot emit TTGIR: the module has no tt.func");
  if (c->stage == STAGE_LLVM || !compilation_advance(c, STAGE_TTGIR)) return (FileData){0};
  Text text = {.arena = &c->arena};
  MlirOpPrintingFlags flags = mlirOpPrintingFlagsCreate();
  mlirOpPrintingFlagsEnableDebugInfo(flags, true, /*prettyForm=*/false);
  mlirOperationPrintWithFlags(c->module, flags, append_to_text, &text);
  mlirOpPrintingFlagsDestroy(flags);
  return (FileData){text.at, text.length};
}

static FileData make_metadata(Compilation *c) { return text_data(compilation_metadata(c)); }

static FileData make_llvm_ir(Compilation *c) {
  return text_data(make_llvm(c) ? llvm_module_text(c->llvm) : NULL);
}

static FileData make_ptx(Compilation *c) { return text_data(compilation_ptx(c)); }

static FileData make_cubin(Compilation *c) {
  FileData cubin = {0};
  if (!compilation_ptx(c)) return cubin;
  Error error;
  const char *log = "";
  bool succeeded = assemble_ptx(&c->backend, c->ptx, &cubin, &log, &error);
  compilation_log(c, log);
  if (!succeeded) compilation_fail(c, TT_KIND_TOOLKIT, error.message);
  compilation_end_step(c, "ptxas");
  return cubin;
}

// In the order of TtArtifact's bits: each step changes what the one before it describes.
static const struct {
  const char *name;
  FileData (*make)(Compilation *c);
} ARTIFACTS[ARTIFACT_COUNT] = {
    {"summary", make_summary}, {"ttgir", make_ttgir}, {"metadata", make_metadata},
    {"llir", make_llvm_ir},    {"ptx", make_ptx},     {"cubin", make_cubin},
};

int artifact_index(TtArtifact artifact) { return __builtin_ctz(artifact); }
const char *artifact_name(TtArtifact artifact) { return ARTIFACTS[artifact_index(artifact)].name; }

TtArtifact artifact_named(const char *name) {
  unsigned bit = 0;
  for (int i = 0; i < ARTIFACT_COUNT; i++)
    if (!strcmp(name, ARTIFACTS[i].name)) bit = 1U << i;
  return bit;
}

bool compilation_make(Compilation *c, unsigned wanted, Artifacts *made) {
  for (int i = 0; i < ARTIFACT_COUNT; i++) {
    if (!(wanted >> i & 1)) continue;
    made->at[i] = ARTIFACTS[i].make(c);
    if (!made->at[i].at) return false;
  }
  return true;
}
