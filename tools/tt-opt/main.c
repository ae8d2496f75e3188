// tt-opt: mlir-opt with our dialects and passes. Unlike it, tt-opt keeps --help short, tells wrong
// usage from bad input in its exit status, and replaces the output file only on success.
#include "compiler/bridge.h"
#include "compiler/triton_flags.h"
#include "dialects/reader/reader.h"
#include "dialects/register.h"
#include "ir/attrs.h"
#include "passes/registry.h"
#include "tools/common/flags.h"
#include "tools/tools.h"
#include "tools/tt-opt/checking.h"
#include "tools/tt-opt/driver.h"
#include "utils/platform.h"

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
  bool quotes_original = source->text.at != source->original.at && !driver_verifies_diagnostics();
  Sources *watch = quotes_original ? sources_watch(registry, source) : NULL;
  DriverResult result =
      driver_run(registry, source->name, source->text.at, source->text.size,
                 (PipelineHook){checking_adjust_pipeline, checking}, append_to_text, printed);
  sources_destroy(watch);
  return result;
}

static int run(Arena *arena, MlirDialectRegistry registry, Checking *checking) {
  const char *input = driver_input_path();
  const char *output = driver_output_path();
  Error error;
  if (!check_shared_flags(&error)) return usage_error(TOOL, "%s", error.message);
  FileData text = {"", 0};
  if (driver_reads_input() && !read_file(arena, input, &text, &error))
    return report_failure(TOOL, &error);

  Source *source = source_read(arena, strcmp(input, "-") ? input : "<stdin>", text.at, text.size);
  if (driver_runs_reproducer() &&
      !translate_reproducers(&(Aliases){arena, TOOL}, &source->text, &error))
    return report_failure(TOOL, &error);
  Text printed = {.arena = arena};
  DriverResult result = run_passes(registry, source, checking, &printed);
  // With --split-input-file, standard output gets the parts that succeeded.
  bool is_written = result == DRIVER_SUCCEEDED || !strcmp(output, "-");
  if (is_written && !write_file(output, text_string(&printed), printed.length, &error))
    return report_failure(TOOL, &error);
  if (result == DRIVER_BAD_PIPELINE) return STATUS_USAGE;
  return result == DRIVER_SUCCEEDED ? STATUS_OK : STATUS_FAILED;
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
  return driver_parse_flags(argc, argv, overview) ? run(arena, registry, &checking) : STATUS_USAGE;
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
