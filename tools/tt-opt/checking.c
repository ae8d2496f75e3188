// --check-passes is a first pass that tries the others on a copy, in a worker process, and
// fails if one is bad. --rewrite-limit is a pass on either side of the limited one.
#include "tools/tt-opt/checking.h"

#include "compiler/pass_plugins.h"
#include "debug/kernels.h"
#include "debug/report.h"
#include "dialects/support.h"
#include "ir/attrs.h"
#include "passes/registry.h"
#include "tools/tt-opt/driver.h"

#include <stdlib.h>

static const char TOOL[] = "tt-opt";

void checking_add_flags(CommandLine *line, Checking *checking) {
  Flag filter[PASS_FILTER_FLAGS];
  pass_filter_flags(&checking->filter, filter);
  const Flag flags[] = {
      {"--check-passes", NULL, "Stop at the first pass that changes the kernel's answer",
       .on = &checking->checks_passes},
      {"--timeout", "SECONDS", "For that, a pass that takes longer hangs (default: 10)",
       .string = &checking->timeout},
      {"--kernel", "NAME", "For that, which kernel to judge (default: all)",
       .string = &checking->options.kernel},
      filter[0],
      filter[1],
      filter[2],
      {"--load-pass-plugin", "FILE", "Make a plugin's passes available; may be repeated",
       .strings = &checking->options.compile.plugins},
  };
  flags_add(line, flags, COUNT_OF(flags));
  input_flags_add(line, &checking->given);
}

bool checking_prepare(Checking *checking, Error *error) {
  if (!checking->checks_passes &&
      (input_flags_are_given(&checking->given) || checking->timeout || checking->options.kernel))
    return fail(
        error,
        "--kernel, --launch, --grid, --arg, --seed, --values and --timeout go with --check-passes");
  return parse_timeout(checking->timeout, &checking->options.timeout, error) &&
         input_flags_check(checking->arena, &checking->given, &checking->options.inputs, error) &&
         load_pass_plugins(checking->options.compile.plugins, error);
}

// Our own passes

// The passes' options are settled already; these are for lowering what they leave.
static PassSettings given_settings(void) {
  const char *warps = driver_shared_flag(SHARED_NUM_WARPS);
  return (PassSettings){driver_shared_flag(SHARED_TARGET),
                        warps ? (int)strtoll(warps, NULL, 10) : 0};
}

static bool passes_are_good(Arena *arena, Checking *checking, Op module) {
  JudgeOptions options = checking->options;
  options.compile.settings = given_settings();
  options.compile.on_diagnostic = print_diagnostic;
  Error error;
  if (!input_flags_read(arena, &checking->given, &options.inputs, &error)) {
    report_failure(TOOL, &error);
    return false;
  }
  options.worker = create_worker(arena);
  Bisection *b =
      bisect_module(arena, &options, driver_input_path(), module, checking->passes, NULL);
  if (b->has_failed) {
    fprintf(stderr, "%s: error: %s\n", TOOL, b->error.message);
  } else {
    fputs(short_report(b), stderr);
    checking->is_unjudged |= bisection_conclusion(b) == CONCLUSION_UNJUDGED;
  }
  worker_process_stop(options.worker);
  return !b->has_failed && !b->culprit;
}

static void check_passes(Op module, MlirExternalPass pass, void *checking) {
  Arena arena = {0};
  if (!check_support(module) || !passes_are_good(&arena, checking, module))
    mlirExternalPassSignalFailure(pass);
  arena_free(&arena);
}

static void start_limit(Op module, MlirExternalPass pass, void *data) {
  (void)pass;
  Checking *checking = data;
  checking->counter.last.number = 0;
  count_rewrites(op_context(module), &checking->counter);
}

static void end_limit(Op module, MlirExternalPass pass, void *data) {
  (void)pass, (void)data;
  count_rewrites(op_context(module), NULL);
}

static void do_nothing(void *data) { (void)data; }
static void *share(void *data) { return data; }

static void add_own_pass(MlirPassManager manager, Checking *checking, const char *name,
                         void (*run)(Op, MlirExternalPass, void *)) {
  MlirExternalPassCallbacks callbacks = {do_nothing, do_nothing, .clone = share, .run = run};
  MlirPass pass =
      mlirCreateExternalPass(mlirTypeIDCreate(checking), string_ref(name), string_ref(name),
                             string_ref(""), string_ref(""), 0, NULL, callbacks, checking);
  mlirPassManagerAddOwnedPass(manager, pass);
}

// The pipeline

static bool rebuild(MlirPassManager manager, Checking *checking, Text *refusal) {
  MlirOpPassManager on_module = mlirPassManagerGetAsOpPassManager(manager);
  bool is_valid = mlirLogicalResultIsSuccess(
      mlirParsePassPipeline(on_module, string_ref("builtin.module()"), append_to_text, refusal));
  if (checking->checks_passes) add_own_pass(manager, checking, "check-passes", check_passes);
  FOR_EACH (entry, checking->passes) {
    if (entry->is_limited) {
      checking->counter.pass = *entry;
      add_own_pass(manager, checking, "start-rewrite-limit", start_limit);
    }
    const char *element = pass_entry_element(checking->arena, entry, "");
    is_valid &= mlirLogicalResultIsSuccess(
        mlirOpPassManagerAddPipeline(on_module, string_ref(element), append_to_text, refusal));
    if (entry->is_limited) add_own_pass(manager, checking, "end-rewrite-limit", end_limit);
  }
  return is_valid;
}

bool checking_adjust_pipeline(MlirPassManager manager, void *data) {
  Checking *checking = data;
  const PassFilter *filter = &checking->filter;
  if (!checking->checks_passes && !filter->disabled.count && !filter->pass_limit &&
      !filter->rewrite_limit)
    return true;
  driver_disable_threads(manager);
  Text pipeline = {.arena = checking->arena};
  Text refusal = {.arena = checking->arena};
  mlirPrintPassPipeline(mlirPassManagerGetAsOpPassManager(manager), append_to_text, &pipeline);
  PassList given = {0};
  Error error;
  if (pass_list_parse(checking->arena, text_string(&pipeline), &given, &error) &&
      pass_filter_check(filter, given, &error)) {
    fputs(pass_filter_log(checking->arena, filter, given), stderr);
    checking->passes = pass_filter_apply(checking->arena, filter, given);
    if (rebuild(manager, checking, &refusal)) return true;
    error_set(&error, "%s", text_string(&refusal));
  }
  usage_error(TOOL, "%s", error.message);
  return false;
}
