// The compiler's options on a command line.
#include "passes/registry.h"
#include "tools/backend/toolkit.h"
#include "tools/common/compile.h"
#include "utils/bits.h"

#include <stdio.h>
#include <string.h>

void compile_add_flags(CommandLine *line, CompileOptions *options) {
  PassSettings *settings = &options->settings;
  BackendOptions *backend = &options->backend;
  const Flag flags[] = {
      {"--target", "sm_NN", shared_options[SHARED_TARGET].help, .string = &settings->target},
      {"--num-warps", "N", shared_options[SHARED_NUM_WARPS].help, .count = &settings->num_warps},
      {"--num-stages", "N", shared_options[SHARED_NUM_STAGES].help, .count = &settings->num_stages},
      {"--num-ctas", "N", shared_options[SHARED_NUM_CTAS].help, .count = &settings->num_ctas},
      {"--remarks", NULL, shared_options[SHARED_REMARKS].help, .on = &settings->remarks},
      {"-O0", NULL, "Leave out every optimization pass", .on = &options->no_optimization},
      {"--disable-pass", "NAME", "Leave out one optimization pass; may be repeated",
       .strings = &options->disabled_passes},
      {"--verify-each", NULL, "Verify the IR after every pass", .on = &options->verify_each},
      {"--timing", NULL, "Print the time that each step took", .on = &options->timing},
      {"--no-fma", NULL, "Never contract a multiply and an add", .on = &backend->no_fma},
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
  };
  flags_add(line, flags, COUNT_OF(flags));
}

static bool check_count(int option, int count, Error *error) {
  char text[sizeof "-2147483648"];
  snprintf(text, sizeof text, "%d", count);
  return pass_option_check(&shared_options[option], text, error);
}

static bool check_disabled(const char *flag, Error *error) {
  Pipeline pipeline = standard_pipeline();
  FOR_EACH (step, pipeline)
    if (!strcmp(step->flag, flag))
      return is_optimization(flag) ||
             fail(error, "'%s' is not an optimization, and cannot be left out", flag);
  return fail(error, "the pipeline has no pass '%s'; tt-compile --print-pipeline lists it", flag);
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
  FOR_EACH (flag, options->disabled_passes)
    if (!check_disabled(*flag, error)) return false;
  return check_count(SHARED_NUM_WARPS, settings->num_warps, error) &&
         check_count(SHARED_NUM_CTAS, settings->num_ctas, error) &&
         check_backend(&options->backend, error);
}
