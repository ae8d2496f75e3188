// The module "Before" a pass is what the pass before that one left, so the last pass of a log never
// shows its result. That pass is either the last of Triton's pipeline, or the one that Triton died
// in: a segmentation fault leaves no other sign.
#include "debug/triton/log_stages.h"

#include "debug/diff.h"

const char LLVM_STEP[] = "llvm-to-ptx";

// It only adds debug scopes to locations.
static const char LAST_PASS[] = "enable-line-info";

static void set_module(Bisection *b, Snapshot *snapshot, const char *module) {
  snapshot->text = module;
  snapshot->shown = module ? without_locations(b->arena, module) : NULL;
  snapshot->stage = module ? stage_of_text(module) : STAGE_TTIR;
}

// Up to the reproducer, if one follows.
static void keep_output(Judgement *judgement, const char *output) {
  output += strspn(output, "\n");
  const char *reproducer = strstr(output, "\nmodule");
  int length = (int)(reproducer ? (size_t)(reproducer + 1 - output) : strlen(output));
  snprintf(judgement->output, OUTPUT_BYTES, "%.*s", length, output);
}

// The errors come before the dump of the failed pass, or just after it.
static void record_failure(Snapshot *snapshot, const Dump *dump, const Dump *previous) {
  judgement_set(snapshot->judgement, VERDICT_ERROR, "the log says that the pass failed");
  keep_output(snapshot->judgement,
              previous && strstr(previous->rest, "error") ? previous->rest : dump->rest);
}

static bool has_any(const char *output, const char *const *signs) {
  while (*signs && !strstr(output, *signs)) signs++;
  return *signs != NULL;
}

// After the last pass, the program itself may fail; only these are the compiler's.
static bool shows_compiler_failure(const char *output) {
  static const char *const SIGNS[] = {"Assertion `", "LLVM ERROR",  "UNREACHABLE executed",
                                      "PTXASError",  "ptxas fatal", "PassManager::run failed",
                                      NULL};
  return has_any(output, SIGNS);
}

// What a shell, Python or the C and C++ libraries print when a signal ends a process.
static bool shows_signal(const char *output) {
  static const char *const SIGNS[] = {"Segmentation fault",
                                      "Bus error",
                                      "Illegal instruction",
                                      "Floating point exception",
                                      "Abort",
                                      "Killed",
                                      "core dumped",
                                      "Fatal Python error",
                                      "Stack dump",
                                      "terminate called",
                                      "free(): ",
                                      "double free",
                                      "malloc(): ",
                                      NULL};
  return has_any(output, SIGNS);
}

static bool shows_death(const char *output) {
  static const char *const SIGNS[] = {"Assertion", "Traceback", "error: ", NULL};
  return shows_signal(output) || has_any(output, SIGNS);
}

// With TRITON_DISABLE_LINE_INFO, one of these is the last, by Triton's version.
static bool may_end_pipeline(const Snapshot *open) {
  return open[-1].stage == STAGE_LLVM && (!strcmp(open->pass.flag, "convert-nvvm-to-llvm") ||
                                          !strcmp(open->pass.flag, "symbol-dce"));
}

static void record_crash(Snapshot *snapshot, const Dump *dump, const char *message) {
  judgement_set(snapshot->judgement, VERDICT_CRASH, "%s", message);
  keep_output(snapshot->judgement, dump->rest);
}

// A log that goes on with something harmless has only lost its later dumps.
static void explain_end(Bisection *b, const Dump *dump, Ending ending) {
  Snapshot *open = &LAST(b->snapshots);
  bool has_failed = ending == ENDING_FAILURE || shows_compiler_failure(dump->rest);
  bool has_died = ending == ENDING_OF_LOG && !may_end_pipeline(open) &&
                  (!dump->rest[strspn(dump->rest, " \n")] || shows_death(dump->rest));
  if (!dump->module) return;
  if (!strcmp(dump->flag, LAST_PASS)) {
    set_module(b, open, dump->module);
    if (has_failed)
      record_crash(bisection_add(b, (PassEntry){LLVM_STEP}), dump,
                   "LLVM or ptxas failed after the last pass");
    else if (ending == ENDING_OF_LOG && shows_signal(dump->rest))
      bisection_add(b, (PassEntry){LLVM_STEP}); // It died in LLVM, or later in the program.
  } else if (has_failed || has_died) {
    record_crash(open, dump, "the log ends in this pass, so Triton crashed or was stopped in it");
  }
}

void add_log_stages(Bisection *b, Dumps dumps, Ending ending) {
  Snapshot *open = bisection_add(b, (PassEntry){""}); // Its module is yet to come.
  FOR_EACH (dump, dumps) {
    if (!dump->is_after) {
      if (open) set_module(b, open, dump->module);
      open = bisection_add(b, (PassEntry){dump->flag});
      continue;
    }
    if (!open || dump == dumps.at || (dump->has_failed && strcmp(open->pass.flag, dump->flag) != 0))
      open = bisection_add(b, (PassEntry){dump->flag});
    if (dump->has_failed) record_failure(open, dump, dump > dumps.at ? dump - 1 : NULL);
    else set_module(b, open, dump->module);
    open = NULL;
  }
  if (open) explain_end(b, &LAST(dumps), ending);
}
