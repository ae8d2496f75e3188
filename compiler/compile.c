// Opens a module and takes it through the pipeline, one pass manager a step so that a failure or a
// time can be pinned on its pass.
#include "compiler/bridge.h"
#include "compiler/compilation.h"
#include "compiler/summary.h"
#include "compiler/tile_limit.h"
#include "dialects/reader/reader.h"
#include "dialects/register.h"
#include "dialects/support.h"
#include "dialects/ttg/module.h"
#include "ir/attrs.h"
#include "ir/bridge/actions.h"
#include "passes/registry.h"

#include <mlir-c/Pass.h>
#include <string.h>

// Diagnostics

static void deliver(const Compilation *c, const TtDiagnostic *diagnostic) {
  if (c->options.on_diagnostic) c->options.on_diagnostic(diagnostic, c->options.handler_data);
}

// MLIR's diagnostics have no kind, so an error gets that of the work in hand.
static void classify(const TtDiagnostic *given, void *data) {
  const Compilation *c = data;
  TtDiagnostic diagnostic = *given;
  diagnostic.kind = given->resource               ? TT_KIND_RESOURCES
                    : given->severity == TT_ERROR ? c->failure_kind
                                                  : TT_KIND_LOG;
  deliver(c, &diagnostic);
}

bool compilation_fail(Compilation *c, TtKind kind, const char *message) {
  const char *text = arena_format(&c->arena, "%s: error: %s\n", c->name, message);
  deliver(c, &(TtDiagnostic){TT_ERROR, kind, message, text});
  return false;
}

void compilation_log(const Compilation *c, const char *lines) {
  if (*lines) deliver(c, &(TtDiagnostic){TT_NOTE, TT_KIND_LOG, lines, lines});
}

void compilation_end_step(Compilation *c, const char *name) {
  double now = monotonic_seconds(), milliseconds = (now - c->step_start) * 1e3;
  if (c->options.timing)
    compilation_log(c, arena_format(&c->arena, "%9.2f ms  %s\n", milliseconds, name));
  c->step_start = now;
}

// Opening

Context compilation_create_context(void) {
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  register_dialects(registry);
  register_llvm_translations(registry);
  Context context = mlirContextCreateWithRegistry(registry, /*threadingEnabled=*/false);
  mlirDialectRegistryDestroy(registry);
  set_rewrite_filter(context, NULL, NULL);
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
  if (c->stage == STAGE_LLVM && own && !target_has(target, own->features))
    report(op_loc(c->module), SEVERITY_WARNING,
           "this module was lowered for %s, and may use instructions that %s lacks; start from the "
           "TTIR",
           own->name, target->name);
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
  c->context = exists(c->options.context) ? c->options.context : compilation_create_context();
  const Source *source = source_read(&c->arena, c->name, text.at, text.size);
  c->sources = sources_create(c->context, source, classify, c);
  c->failure_kind = source->is_refused ? TT_KIND_UNSUPPORTED : TT_KIND_INVALID;
  c->module = sources_parse(c->sources);
  c->failure_kind = TT_KIND_UNSUPPORTED;
  return exists(c->module) && check_meaning(c->module);
}

static bool check_counts_kept(Compilation *c) {
  const PassSettings *settings = &c->options.settings;
  c->failure_kind = TT_KIND_USAGE;
  bool are_kept = (settings->any_warps || check_count_kept(c, "num-warps", settings->num_warps)) &&
                  check_count_kept(c, "num-ctas", settings->num_ctas);
  c->failure_kind = TT_KIND_UNSUPPORTED;
  return are_kept;
}

// Its descriptors can still be compiled, as pointers.
static bool makes_maps_for_old_ptx(Compilation *c) {
  const char *given = c->options.backend.ptx_version;
  Error error;
  Backend trial = {.options = &c->options.backend,
                   .ptx_version = given ? ptx_version_parse(given, &error) : 0};
  return !require_tensor_maps(&trial, &error) && summarize(&c->arena, c->module).makes_descriptors;
}

static void choose_passes(Compilation *c) {
  PassFilter filter = c->options.filter;
  filter.disabled.capacity = 0; // The list is the caller's.
  if (makes_maps_for_old_ptx(c)) PUSH(&c->arena, filter.disabled, "choose-tma");
  PassList standard = compile_standard_passes(&c->arena, &c->options, c->stage);
  c->passes = pass_filter_apply(&c->arena, &filter, standard);
  compilation_log(c, pass_filter_log(&c->arena, &filter, standard));
}

static bool load(Compilation *c, FileData text) {
  if (!parse(c, text)) return false;
  c->stage = module_stage(c->module);
  choose_passes(c);
  compilation_end_step(c, "parse");
  return settle_target(c) && check_counts_kept(c);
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

Compilation *compilation_open(const char *path, const CompileOptions *options) {
  Compilation *c = create(strcmp(path, "-") ? path : "<stdin>", options);
  FileData text;
  Error error;
  return keep_if(c, read_file(&c->arena, path, &text, &error)
                        ? load(c, text)
                        : compilation_fail(c, TT_KIND_INVALID, error.message));
}

Compilation *compilation_open_bytes(const char *name, const char *bytes, size_t size,
                                    const CompileOptions *options) {
  Compilation *c = create(name, options);
  return keep_if(c, load(c, (FileData){arena_string(&c->arena, bytes, size), size}));
}

Compilation *compilation_open_text(const char *name, const char *text,
                                   const CompileOptions *options) {
  return compilation_open_bytes(name, text, strlen(text), options);
}

void compilation_close(Compilation *c) {
  if (!c) return;
  llvm_module_free(c->llvm);
  if (exists(c->module)) mlirOperationDestroy(c->module);
  sources_destroy(c->sources);
  if (!same(c->context, c->options.context)) mlirContextDestroy(c->context);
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
// With a prefix they are a tool's flags, where a switch takes no value.
static void append_settings(const Compilation *c, Text *text, const char *prefix, unsigned uses) {
  const PassSettings *settings = &c->options.settings;
  const int counts[SHARED_OPTION_COUNT] = {
      [SHARED_NUM_WARPS] = settings->num_warps, [SHARED_NUM_STAGES] = settings->num_stages,
      [SHARED_NUM_CTAS] = settings->num_ctas,   [SHARED_REMARKS] = settings->remarks,
      [SHARED_ANY_WARPS] = settings->any_warps, [SHARED_NO_FMA] = c->options.backend.no_fma};
  if (uses & USES_TARGET) text_format(text, "%starget=%s ", prefix, c->backend.target->name);
  for (int i = 0; i < SHARED_OPTION_COUNT; i++) {
    const PassOption *option = &shared_options[i];
    if (!(uses >> i & 1) || !counts[i]) continue;
    if (*prefix && option->kind == OPTION_BOOL) text_format(text, "%s%s ", prefix, option->name);
    else text_format(text, "%s%s=%d ", prefix, option->name, counts[i]);
  }
}

const char *compilation_settings_flags(Compilation *c) {
  Text flags = {.arena = &c->arena};
  append_settings(c, &flags, "--", ~0U);
  FOR_EACH (path, c->options.plugins)
    text_format(&flags, "--load-pass-plugin=%s ", shell_quote(&c->arena, *path));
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

  lock_pass_registry(REGISTRY_READ);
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
  unlock_pass_registry(REGISTRY_READ);
  if (entry->is_limited) count_rewrites(c->context, NULL);
  compilation_end_step(c, flag);
  if (!succeeded)
    compilation_log(c, arena_format(&c->arena, "%s%s: note: --%s failed, compiling for %s\n",
                                    text_string(&refusal), c->name, flag, c->backend.target->name));
  return succeeded;
}

// A version that cannot be settled is reported when PTX is asked for.
static void limit_to_ptx_version(Compilation *c) {
  Error later;
  const Backend *backend = &c->backend;
  if (settle_ptx_version(&c->backend, &later) &&
      target_in_ptx_version(backend->target, backend->ptx_version).features !=
          backend->target->features)
    op_set_attr(c->module, PTX_VERSION_ATTRIBUTE, attr_i32(c->context, backend->ptx_version));
}

bool compilation_advance(Compilation *c, Stage stage) {
  if (c->stage < STAGE_LLVM && stage >= STAGE_LLVM) limit_to_ptx_version(c);
  if (c->stage == STAGE_TTIR && c->options.max_tile_bytes &&
      !check_tiles(c->module, c->options.max_tile_bytes, c->options.settings.num_ctas))
    return false;
  PassList due = passes_up_to(c, stage);
  if (due.count && !check_compilable(c->module)) return false;
  FOR_EACH (entry, due) {
    if (!run_step(c, entry)) return false;
    c->passes = (PassList){entry + 1, c->passes.count - 1};
  }
  if (stage > c->stage) c->stage = stage;
  return true;
}
