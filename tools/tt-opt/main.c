// tt-opt: mlir-opt with our dialects and passes. Unlike it, tt-opt keeps --help short, tells wrong
// usage from bad input in its exit status, and replaces the output file only on success.
#include "compiler/bridge.h"
#include "compiler/sources.h"
#include "compiler/triton_flags.h"
#include "dialects/reader/pasted.h"
#include "dialects/reader/reader.h"
#include "dialects/register.h"
#include "ir/attrs.h"
#include "passes/registry.h"
#include "tools/common/flags.h"
#include "tools/tools.h"
#include "tools/tt-opt/checking.h"
#include "tools/tt-opt/driver.h"
#include "utils/platform.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

static const char TOOL[] = "tt-opt";
static const char OVERVIEW[] =
    "Runs passes on Triton IR, in the order given. It takes all of mlir-opt's options;\n"
    "--help-hidden lists those that are left out here.\n";

static const char *const shown_flags[] = {
    "emit-bytecode",
    "help",
    "mlir-pass-pipeline-crash-reproducer",
    "mlir-print-debuginfo",
    "mlir-print-ir-after-all",
    "mlir-print-ir-after-change",
    "mlir-print-ir-after-failure",
    "mlir-print-ir-before-all",
    "mlir-print-op-generic",
    "mlir-timing",
    "o",
    "pass-pipeline",
    "run-reproducer",
    "split-input-file",
    "verify-diagnostics",
    "verify-each",
    "version",
};

static bool is_shown(const char *flag) {
  for (int i = 0; i < SHARED_OPTION_COUNT; i++)
    if (!strcmp(flag, shared_options[i].name)) return true;
  for (int i = 0; i < COUNT_OF(shown_flags); i++)
    if (!strcmp(flag, shown_flags[i])) return true;
  return false;
}

static void print_own_version(void) { print_version(TOOL); }

static bool check_shared_flags(Error *error) {
  for (int i = 0; i < SHARED_OPTION_COUNT; i++) {
    const char *value = driver_shared_flag(i);
    if (value && !pass_option_check(&shared_options[i], value, error)) return false;
  }
  return true;
}

static DriverResult run_passes(MlirDialectRegistry registry, const Source *source,
                               Checking *checking, Text *printed) {
  bool was_pasted =
      source->text.at != source->original.at || find_stray_line(source->text, 1, INT_MAX);
  bool quotes_original = was_pasted && !driver_verifies_diagnostics();
  Sources *watch = quotes_original ? sources_watch(registry, source, print_diagnostic) : NULL;
  DriverResult result =
      driver_run(registry, source->name, source->text.at, source->text.size,
                 (PipelineHook){checking_adjust_pipeline, checking}, append_to_text, printed);
  sources_destroy(watch);
  return result;
}

// LLVM takes one dash or two, and the value after `=` or a space. Null if the flag is absent.
static const char *flag_value(int argc, char **argv, const char *name) {
  for (int i = 1; i < argc; i++) {
    const char *word = argv[i] + strspn(argv[i], "-");
    if (word == argv[i] || !starts_with(word, name)) continue;
    const char *rest = word + strlen(name);
    if (*rest == '=') return rest + 1;
    if (!*rest && i + 1 < argc) return argv[i + 1];
  }
  return NULL;
}

// MLIR writes these itself, as it goes.
static const char *const side_outputs[] = {"mlir-pass-pipeline-crash-reproducer",
                                           "mlir-generate-reproducer", "log-actions-to",
                                           "profile-actions-to", "remarks-output-file"};

static bool plan_outputs(Outputs *outputs, const Checking *checking, int argc, char **argv,
                         Error *error) {
  if (driver_reads_input()) outputs_protect(outputs, driver_input_path());
  outputs_protect(outputs, checking->given.launch_path);
  outputs_protect(outputs, flag_value(argc, argv, "irdl-file"));
  compile_protect_inputs(&checking->options.compile, outputs);
  for (int i = 0; i < COUNT_OF(side_outputs); i++)
    if (!outputs_plan(outputs, arena_format(outputs->arena, "--%s", side_outputs[i]),
                      flag_value(argc, argv, side_outputs[i]), error))
      return false;
  return outputs_plan(outputs, "-o", driver_output_path(), error);
}

static int run(Arena *arena, MlirDialectRegistry registry, Checking *checking) {
  const char *input = driver_input_path();
  const char *output = driver_output_path();
  Error error;
  FileData text = {"", 0};
  if (driver_reads_input() && !read_file(arena, input, &text, &error))
    return report_failure(TOOL, &error);

  Source *source = source_read(arena, strcmp(input, "-") ? input : "<stdin>", text.at, text.size);
  Aliases aliases = {arena};
  if (driver_runs_reproducer() && !translate_reproducers(&aliases, &source->text, &error))
    return report_failure(TOOL, &error);
  print_notes(TOOL, aliases.notes);
  Text printed = {.arena = arena};
  DriverResult result = run_passes(registry, source, checking, &printed);
  // With --split-input-file, standard output gets the parts that succeeded.
  bool is_written = result == DRIVER_SUCCEEDED || !strcmp(output, "-");
  if (is_written && !write_file(output, text_string(&printed), printed.length, &error))
    return report_failure(TOOL, &error);
  if (result == DRIVER_BAD_PIPELINE) return STATUS_USAGE;
  if (result != DRIVER_SUCCEEDED) return STATUS_FAILED;
  return checking->is_unjudged ? STATUS_UNJUDGED : STATUS_OK;
}

// Plugins come first, since their passes are flags too.
static int parse_and_run(Arena *arena, MlirDialectRegistry registry, int argc, char **argv) {
  Checking checking = {arena};
  CommandLine line = {arena};
  Error error;
  checking_add_flags(&line, &checking);
  if (!flags_extract(&line, &argc, argv, &error) || !checking_prepare(&checking, &error))
    return usage_error(TOOL, "%s", error.message);
  driver_declare_flags(registry, is_shown, print_own_version);
  if (!check_pass_spelling(arena, argc, argv, &error))
    return usage_error(TOOL, "%s", error.message);
  const char *overview = arena_format(arena, "%s\n%s", OVERVIEW, flags_help(&line));
  if (!driver_parse_flags(argc, argv, overview)) return STATUS_USAGE;
  if (!check_shared_flags(&error) ||
      !plan_outputs(&(Outputs){arena}, &checking, argc, argv, &error))
    return usage_error(TOOL, "%s", error.message);
  return run(arena, registry, &checking);
}

int tt_opt_main(int argc, char **argv) {
  Arena arena = {0};
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  register_dialects(registry);
  register_tool_passes(driver_shared_flag);
  int status = parse_and_run(&arena, registry, argc, argv);
  mlirDialectRegistryDestroy(registry);
  arena_free(&arena);
  return status;
}
