// The compiler's options on a command line, and the passes that they ask for.
#include "compiler/options.h"

#include "codegen/backend/toolkit.h"
#include "compiler/bridge.h"
#include "compiler/parameters.h"
#include "compiler/pass_plugins.h"
#include "passes/list.h"
#include "passes/registry.h"
#include "utils/bits.h"

#include <stdio.h>
#include <string.h>

static void add_code_flags(CommandLine *line, CompileOptions *options) {
  BackendOptions *backend = &options->backend;
  const Flag flags[] = {
      {"--scratch-parameters", "N",
       "2, or 1 for the launcher of Triton 3.3 and 3.4, 0 for older ones",
       .string = &options->scratch_parameters},
      {"--max-tile-bytes", "N", "Refuse a dot whose operands take more than this in each block",
       .count = &options->max_tile_bytes},
      {"--max-registers", "N", "The most registers that a thread may use",
       .count = &backend->max_registers},
      {"--no-line-info", NULL, "Leave source lines out of the PTX", .on = &backend->no_line_info},
      {"-g", NULL, "Full debug information; LLVM and ptxas do not optimize",
       .on = &backend->debug_info},
      {"--ptx-version", "X.Y", "The PTX version to write (default: that of ptxas, or 8.4)",
       .string = &backend->ptx_version},
      {"--ptxas", "PATH", "The ptxas to use (default: the first found that knows the target)",
       .string = &backend->ptxas},
      {"--ptxas-flag", "FLAG", "One more argument for ptxas; may be repeated",
       .strings = &backend->ptxas_flags},
      {"--ptxas-log", NULL, "Print ptxas's report of registers and spills",
       .on = &backend->ptxas_log},
      {"--libdevice", "PATH", "The libdevice bitcode to link (default: the first found)",
       .string = &backend->libdevice},
      {"--link", "FILE", "LLVM bitcode or text that defines external functions; may be repeated",
       .strings = &backend->libraries},
  };
  flags_add(line, flags, COUNT_OF(flags));
}

void compile_add_flags(CommandLine *line, CompileOptions *options) {
  PassSettings *settings = &options->settings;
  Flag filter[PASS_FILTER_FLAGS];
  pass_filter_flags(&options->filter, filter);
  const Flag flags[] = {
      {"--target", "sm_NN", shared_options[SHARED_TARGET].help, .string = &settings->target},
      {"--num-warps", "N", shared_options[SHARED_NUM_WARPS].help, .count = &settings->num_warps},
      {"--any-warps", NULL, shared_options[SHARED_ANY_WARPS].help, .on = &settings->any_warps},
      {"--num-stages", "N", shared_options[SHARED_NUM_STAGES].help, .count = &settings->num_stages},
      {"--num-ctas", "N", shared_options[SHARED_NUM_CTAS].help, .count = &settings->num_ctas},
      {"--remarks", NULL, shared_options[SHARED_REMARKS].help, .on = &settings->remarks},
      {"-O0", NULL, "Leave out every optimization pass", .on = &options->no_optimization},
      filter[0],
      filter[1],
      filter[2],
      {"--load-pass-plugin", "FILE", "Make a plugin's passes available; may be repeated",
       .strings = &options->plugins},
      {"--before-llvm", "PASS", "Run one more pass just before convert-to-llvm; may be repeated",
       .strings = &options->before_llvm},
      {"--after-llvm", "PASS", "Run one more pass on the LLVM dialect; may be repeated",
       .strings = &options->after_llvm},
      {"--verify-each", NULL, "Verify the IR after every pass", .on = &options->verify_each},
      {"--timing", NULL, "Print the time that each step took", .on = &options->timing},
      {"--no-fma", NULL, shared_options[SHARED_NO_FMA].help, .on = &options->backend.no_fma},
  };
  flags_add(line, flags, COUNT_OF(flags));
  add_code_flags(line, options);
}

const char *compile_code_flags(Arena *arena, CompileOptions options) {
  CommandLine line = {arena};
  add_code_flags(&line, &options);
  return flags_given(&line);
}

void compile_protect_inputs(const CompileOptions *options, Outputs *outputs) {
  FOR_EACH (plugin, options->plugins) outputs_protect(outputs, *plugin);
  FOR_EACH (library, options->backend.libraries) outputs_protect(outputs, *library);
  outputs_protect(outputs, options->backend.ptxas);
  outputs_protect(outputs, options->backend.libdevice);
}

static bool check_count(int option, int count, Error *error) {
  char text[sizeof "-2147483648"];
  snprintf(text, sizeof text, "%d", count);
  return pass_option_check(&shared_options[option], text, error);
}

static void insert_passes(Arena *arena, PassList *list, Strings words) {
  FOR_EACH (word, words) {
    PUSH(arena, *list, pass_entry_parse(arena, *word + strspn(*word, "-")));
    LAST(*list).stage = STAGE_LLVM;
  }
}

PassList compile_standard_passes(Arena *arena, const CompileOptions *options, Stage stage) {
  PassList list = {0};
  Pipeline pipeline = standard_pipeline();
  FOR_EACH (step, pipeline) {
    if (step->stage <= stage || (options->no_optimization && is_optimization(step->flag))) continue;
    if (!strcmp(step->flag, convert_to_llvm_pass.flag))
      insert_passes(arena, &list, options->before_llvm);
    PUSH(arena, list, (PassEntry){step->flag, .stage = step->stage});
  }
  insert_passes(arena, &list, options->after_llvm);
  return list;
}

static bool check_passes(const CompileOptions *options, Error *error) {
  register_tool_passes(NULL);
  if (!load_pass_plugins(options->plugins, error)) return false;
  lock_pass_registry(REGISTRY_READ);
  Arena arena = {0};
  PassList inserted = {0};
  insert_passes(&arena, &inserted, options->before_llvm);
  insert_passes(&arena, &inserted, options->after_llvm);
  bool is_valid = true;
  FOR_EACH (entry, inserted) is_valid = is_valid && pass_entry_check(entry, error);
  CompileOptions optimizing = *options;
  optimizing.no_optimization = false;
  PassList all = compile_standard_passes(&arena, &optimizing, STAGE_TTIR);
  is_valid = is_valid && pass_filter_check(&options->filter, all, error);
  arena_free(&arena);
  unlock_pass_registry(REGISTRY_READ);
  return is_valid;
}

static bool check_backend(const BackendOptions *backend, Error *error) {
  enum { MIN_REGISTERS = 16 };
  int registers = backend->max_registers;
  if (registers && (registers < MIN_REGISTERS || registers > MAX_REGISTERS_PER_THREAD))
    return fail(error, "--max-registers must be from %d to %d, not %d", MIN_REGISTERS,
                MAX_REGISTERS_PER_THREAD, registers);
  if (backend->debug_info && backend->no_line_info)
    return fail(error, "-g and --no-line-info contradict each other");
  return !backend->ptx_version || ptx_version_parse(backend->ptx_version, error);
}

bool compile_check_options(const CompileOptions *options, Error *error) {
  const PassSettings *settings = &options->settings;
  if (settings->target && !target_parse(settings->target, error)) return false;
  if (scratch_parameter_count(options->scratch_parameters) < 0)
    return fail(error, "--scratch-parameters takes 0, 1 or 2");
  return check_passes(options, error) &&
         check_count(SHARED_NUM_WARPS, settings->num_warps, error) &&
         check_count(SHARED_NUM_CTAS, settings->num_ctas, error) &&
         check_backend(&options->backend, error);
}
