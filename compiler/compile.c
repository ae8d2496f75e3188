// Takes a module through the pipeline, one pass manager a step so that a failure or a time can be
// pinned on its pass, and then through the back end. Each result is made once and kept.
#include "compiler/compile.h"

#include "analysis/scratch.h"
#include "codegen/backend/nvptx.h"
#include "codegen/backend/ptxas.h"
#include "compiler/bridge.h"
#include "compiler/metadata.h"
#include "dialects/register.h"
#include "dialects/support.h"
#include "dialects/ttg/module.h"
#include "ir/attrs.h"
#include "passes/registry.h"
#include "utils/platform.h"

#include <mlir-c/Pass.h>
#include <stdio.h>
#include <string.h>

struct Compilation {
  Arena arena; // Holds the compilation too.
  CompileOptions options;
  const char *name;
  Context context;
  Sources *sources;
  Op module;
  Stage stage;
  PassList passes; // Those that have yet to run.
  Backend backend;
  LlvmModule *llvm;
  const char *llvm_ir, *ptx;
  FileData cubin;
  double step_start;
};

static void end_step(Compilation *c, const char *name) {
  double now = monotonic_seconds();
  if (c->options.timing) fprintf(stderr, "%9.2f ms  %s\n", (now - c->step_start) * 1e3, name);
  c->step_start = now;
}

static Context create_context(void) {
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  register_dialects(registry);
  register_llvm_translations(registry);
  Context context = mlirContextCreateWithRegistry(registry, /*threadingEnabled=*/false);
  mlirDialectRegistryDestroy(registry);
  return context;
}

static bool has_hopper_ops(Compilation *c) {
  Ops ops = ops_under(&c->arena, c->module);
  FOR_EACH (op, ops)
    if (!strncmp(op_name(*op), "ttng.", strlen("ttng."))) return true;
  return false;
}

static bool settle_target(Compilation *c) {
  const Target *own = module_target(c->module);
  const Target *target = module_choose_target(c->module, c->options.settings.target);
  if (!target) return false;
  // Triton's users know sm_90a as sm_90, and what it made for them compiles for nothing else.
  if (own != target && own == target_form(target, true) && has_hopper_ops(c)) {
    report(op_loc(c->module), SEVERITY_WARNING, "compiling for %s, as this module's ops need it",
           own->name);
    target = own;
  }
  c->backend = (Backend){.arena = &c->arena, .options = &c->options.backend, .target = target};
  if (c->stage != STAGE_TTIR) module_set_target(c->module, target);
  return true;
}

// Layouts are made for one number of warps and blocks, so an option cannot change it later.
static bool check_count_kept(Compilation *c, const char *name, int given) {
  const char *attribute = arena_format(&c->arena, "ttg.%s", name);
  int own = (int)attr_int_or(op_attr(c->module, attribute), 1);
  if (c->stage == STAGE_TTIR || !given || given == own) return true;
  return loc_error(op_loc(c->module),
                   "%s is %d, but this module's layouts are for %d; leave the option out, or start "
                   "from the TTIR",
                   name, given, own);
}

static bool parse(Compilation *c, FileData text) {
  register_tool_passes(NULL);
  c->context = create_context();
  c->sources = sources_create(c->context, c->name, text.at, text.size);
  c->module = sources_parse(c->sources);
  if (!exists(c->module) || !check_support(c->module)) return false;
  c->stage = module_stage(c->module);
  c->passes = pass_filter_apply(&c->arena, &c->options.filter,
                                compile_standard_passes(&c->arena, &c->options, c->stage));
  end_step(c, "parse");
  const PassSettings *settings = &c->options.settings;
  return settle_target(c) && check_count_kept(c, "num-warps", settings->num_warps) &&
         check_count_kept(c, "num-ctas", settings->num_ctas);
}

static Compilation *create(const char *name, const CompileOptions *options) {
  Arena arena = {0};
  Compilation *c = NEW(&arena, Compilation, 1);
  *c = (Compilation){.arena = arena, .options = *options, .step_start = monotonic_seconds()};
  c->name = arena_format(&c->arena, "%s", name);
  return c;
}

static Compilation *keep_if(Compilation *c, bool succeeded) {
  if (!succeeded) compilation_close(c);
  return succeeded ? c : NULL;
}

static bool print_error(const Compilation *c, const Error *error) {
  fprintf(stderr, "%s: error: %s\n", c->name, error->message);
  return false;
}

Compilation *compilation_open(const char *path, const CompileOptions *options) {
  Compilation *c = create(strcmp(path, "-") ? path : "<stdin>", options);
  FileData text;
  Error error;
  return keep_if(c, read_file(&c->arena, path, &text, &error) ? parse(c, text)
                                                              : print_error(c, &error));
}

Compilation *compilation_open_text(const char *name, const char *text,
                                   const CompileOptions *options) {
  Compilation *c = create(name, options);
  size_t size = strlen(text);
  return keep_if(c, parse(c, (FileData){arena_string(&c->arena, text, size), size}));
}

void compilation_close(Compilation *c) {
  if (!c) return;
  llvm_module_free(c->llvm);
  if (exists(c->module)) mlirOperationDestroy(c->module);
  sources_destroy(c->sources);
  if (exists(c->context)) mlirContextDestroy(c->context);
  Arena arena = c->arena;
  arena_free(&arena);
}

Op compilation_module(const Compilation *c) { return c->module; }

PassSettings compilation_settings(const Compilation *c) { return c->options.settings; }

void compilation_suggest(Compilation *c, const PassSettings *counts) {
  PassSettings *settings = &c->options.settings;
  if (c->stage != STAGE_TTIR) return;
  if (!settings->num_warps) settings->num_warps = counts->num_warps;
  if (!settings->num_stages) settings->num_stages = counts->num_stages;
  if (!settings->num_ctas) settings->num_ctas = counts->num_ctas;
}

// The pipeline

PassList compilation_passes(const Compilation *c) { return c->passes; }
void compilation_set_passes(Compilation *c, PassList passes) { c->passes = passes; }

// Appends "PREFIXname=value " for each of the shared options in `uses` that has been given.
static void append_settings(const Compilation *c, Text *text, const char *prefix, unsigned uses) {
  const PassSettings *settings = &c->options.settings;
  const int counts[SHARED_OPTION_COUNT] = {[SHARED_NUM_WARPS] = settings->num_warps,
                                           [SHARED_NUM_STAGES] = settings->num_stages,
                                           [SHARED_NUM_CTAS] = settings->num_ctas,
                                           [SHARED_REMARKS] = settings->remarks};
  if (uses & USES_TARGET) text_format(text, "%starget=%s ", prefix, c->backend.target->name);
  for (int i = 0; i < SHARED_OPTION_COUNT; i++)
    if (uses >> i & 1 && counts[i])
      text_format(text, "%s%s=%d ", prefix, shared_options[i].name, counts[i]);
}

const char *compilation_settings_flags(Compilation *c) {
  Text flags = {.arena = &c->arena};
  append_settings(c, &flags, "--", ~0U);
  FOR_EACH (path, c->options.plugins)
    text_format(&flags, "--load-pass-plugin=%s ", shell_word(&c->arena, *path));
  return arena_string(&c->arena, flags.at, flags.length - 1);
}

static PassList passes_up_to(const Compilation *c, Stage stage) {
  PassList first = {c->passes.at};
  while (first.count < c->passes.count && first.at[first.count].stage <= stage) first.count++;
  return first;
}

const char *compilation_pipeline_flags(Compilation *c, Stage stage) {
  const char *passes = pass_list_flags(&c->arena, passes_up_to(c, stage));
  return arena_format(&c->arena, "%s%s%s", compilation_settings_flags(c), *passes ? " " : "",
                      passes);
}

static bool run_step(Compilation *c, const PassEntry *entry) {
  const char *flag = entry->flag;
  const Pass *pass = pass_find(flag);
  Text options = {.arena = &c->arena};
  if (pass) append_settings(c, &options, "", pass->uses);
  const char *element = pass_entry_element(&c->arena, entry, text_string(&options));
  RewriteCounter counter = {*entry};
  if (entry->is_limited) count_rewrites(c->context, &counter);

  MlirPassManager manager =
      mlirPassManagerCreateOnOperation(c->context, string_ref("builtin.module"));
  mlirPassManagerEnableVerifier(manager, c->options.verify_each);
  Text refusal = {.arena = &c->arena};
  bool succeeded = mlirLogicalResultIsSuccess(mlirOpPassManagerAddPipeline(
                       mlirPassManagerGetAsOpPassManager(manager), string_ref(element),
                       append_to_text, &refusal)) &&
                   mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(manager, c->module)) &&
                   (!c->options.verify_each || check_support(c->module));
  mlirPassManagerDestroy(manager);
  if (entry->is_limited) count_rewrites(c->context, NULL);
  end_step(c, flag);
  if (!succeeded)
    fprintf(stderr, "%s%s: note: --%s failed, compiling for %s\n", text_string(&refusal), c->name,
            flag, c->backend.target->name);
  return succeeded;
}

bool compilation_advance(Compilation *c, Stage stage) {
  PassList due = passes_up_to(c, stage);
  FOR_EACH (entry, due) {
    if (!run_step(c, entry)) return false;
    c->passes = (PassList){entry + 1, c->passes.count - 1};
  }
  if (stage > c->stage) c->stage = stage;
  return true;
}

// The back end

static bool lower(Compilation *c) {
  if (!compilation_advance(c, STAGE_LLVM)) return false;
  return exists(first_kernel(c->module)) ||
         print_error(c, &(Error){"there is no kernel to compile: no tt.func is public"});
}

static bool make_llvm(Compilation *c) {
  if (c->llvm) return true;
  if (!lower(c)) return false;
  Error error;
  if (!settle_ptx_version(&c->backend, &error)) return print_error(c, &error);
  end_step(c, "find ptxas");
  if (exists(op_attr(c->module, MAKES_TENSOR_MAPS_ATTRIBUTE)) &&
      !require_tensor_maps(&c->backend, &error))
    return print_error(c, &error);
  c->llvm = llvm_module_translate(&c->backend, c->module, &error);
  end_step(c, "translate to LLVM");
  if (!c->llvm || !llvm_module_optimize(c->llvm, &error)) return print_error(c, &error);
  end_step(c, "LLVM passes");
  return true;
}

const char *compilation_llvm_ir(Compilation *c) {
  if (!c->llvm_ir && make_llvm(c)) c->llvm_ir = llvm_module_text(c->llvm);
  return c->llvm_ir;
}

const char *compilation_ptx(Compilation *c) {
  if (c->ptx || !make_llvm(c)) return c->ptx;
  Error error;
  c->ptx = llvm_module_ptx(c->llvm, &error);
  if (!c->ptx) print_error(c, &error);
  end_step(c, "LLVM code generation");
  return c->ptx;
}

const char *compilation_cubin(Compilation *c, size_t *size) {
  if (!c->cubin.at && compilation_ptx(c)) {
    Error error;
    if (!assemble_ptx(&c->backend, c->ptx, &c->cubin, &error)) print_error(c, &error);
    end_step(c, "ptxas");
  }
  *size = c->cubin.size;
  return c->cubin.at;
}

const char *compilation_metadata(Compilation *c) {
  return lower(c) ? kernel_metadata_json(&c->arena, c->module, c->backend.target, &c->options)
                  : NULL;
}
