// Each stage that changed the module is run: TTIR and TTGIR in ref, and the LLVM dialect in sim,
// by way of our own back end. Triton's PTX, if it is given, is one more stage.
#include "debug/triton/log.h"

#include "debug/input_sets.h"
#include "debug/trial.h"
#include "debug/triton/log_stages.h"
#include "debug/triton/strictness.h"
#include "dialects/reader/reader.h"
#include "utils/platform.h"

static const char LOWERING[] = "convert-triton-gpu-to-llvm";

// Stages

// The first module that we can read gives the answer.
static void judge_first_module(Bisection *b, int index) {
  Snapshot *snapshot = &b->snapshots.at[index];
  snapshot->judgement = trial_of_reading(b, snapshot);
  if (snapshot->judgement->verdict == VERDICT_SKIPPED) return;
  settle_answer(b, index);
  if (index > 0 || !b->reference.has_answer)
    judgement_set(snapshot->judgement, VERDICT_SKIPPED, "there is no answer to compare with");
}

// A pass that changes nothing is still run if it was to put fences in.
static bool repeats_previous(const Snapshot *snapshot) {
  const Snapshot *previous = snapshot - 1;
  bool needs_fences =
      strstr(snapshot->pass.flag, "fence-insertion") && strstr(snapshot->text, "nvmma_shared");
  return previous->shown && !strcmp(previous->shown, snapshot->shown) && !needs_fences;
}

static void judge_snapshot(Bisection *b, int index) {
  Snapshot *snapshot = &b->snapshots.at[index];
  const Snapshot *previous = index ? snapshot - 1 : NULL;
  if (verdict_is_bad(snapshot->judgement->verdict)) return;
  if (!snapshot->text) {
    judgement_set(snapshot->judgement, VERDICT_SKIPPED, "the log ends before its result");
    return;
  }
  if (previous)
    snapshot->before_lowering =
        previous->stage == STAGE_TTGIR ? previous->text : previous->before_lowering;
  if (previous && b->reference.has_answer) snapshot->strictness = strictness_of(b, snapshot);
  if (previous && repeats_previous(snapshot)) {
    if (previous->judgement->verdict == VERDICT_SKIPPED) snapshot->judgement = previous->judgement;
    else snapshot->judgement->verdict = VERDICT_UNCHANGED;
  } else if (b->options->test) snapshot->judgement = trial_by_test(b, snapshot);
  else if (b->reference.text) snapshot->judgement = run_stage(b, snapshot);
  else judge_first_module(b, index);
}

static void judge_snapshots(Bisection *b) {
  for (int i = 0; i < b->snapshots.count && !b->culprit && !b->has_failed; i++) {
    judge_snapshot(b, i);
    if (!verdict_is_bad(b->snapshots.at[i].judgement->verdict)) continue;
    b->culprit = i;
    if (i == 0)
      b->has_failed = !fail(&b->error, "--test must exit with 0 on the log's first module");
  }
}

// The PTX

// Where no stage of the LLVM dialect could be run, the lowering answers for all that follows it.
static int stage_of_ptx(Bisection *b) {
  int lowering = 0;
  bool has_run_llvm = false;
  for (int i = b->snapshots.count - 1; i > 0; i--) {
    const Snapshot *snapshot = &b->snapshots.at[i];
    has_run_llvm |= snapshot->stage == STAGE_LLVM && snapshot->judgement->was_run;
    if (!strcmp(snapshot->pass.flag, LOWERING)) lowering = i;
  }
  if (lowering == b->snapshots.count - 1 && !has_run_llvm) return lowering;
  bisection_add(b, (PassEntry){has_run_llvm || lowering ? LLVM_STEP : LOWERING});
  return b->snapshots.count - 1;
}

static void judge_ptx(Bisection *b, Ptx ptx) {
  const Snapshot *last_llvm = NULL;
  FOR_EACH (stage, b->snapshots)
    if (stage > b->snapshots.at && stage->stage == STAGE_LLVM && stage->judgement->was_run)
      last_llvm = stage;
  Judgement *judgement = run_final_ptx(b, ptx, last_llvm);
  int index = stage_of_ptx(b);
  Snapshot *snapshot = &b->snapshots.at[index];
  *snapshot = (Snapshot){snapshot->pass, .stage = STAGE_LLVM, .judgement = judgement};
  if (!verdict_is_bad(judgement->verdict)) return;
  b->culprit = index;
  if (snapshot->pass.flag == LLVM_STEP)
    bisection_note(b, "only the PTX is wrong: either LLVM is, or the lowering left it something "
                      "undefined");
  else
    bisection_note(b, "only the PTX is wrong, so the fault is in the lowering: this pass, the "
                      "analyses and barriers that it relies on, or LLVM");
}

// Compilations

typedef struct {
  Arena *arena;
  const JudgeOptions *options;
  const Log *log;
  Compilations chosen;
} LogSearch;

static const char *kernel_of(const LogSearch *search, Dumps dumps) {
  return kernel_of_text(search->arena, dumps.at->module);
}

// Either name may be unknown.
static bool may_be_named(const char *kernel, const char *name) {
  return !name || !*kernel || !strcmp(kernel, name);
}

static Ending ending_of(const LogSearch *search, Dumps dumps) {
  if (!LAST(dumps).is_last) return ENDING_UNKNOWN;
  return search->log->ends_in_failure ? ENDING_FAILURE : ENDING_OF_LOG;
}

static Bisection *judge_compilation(const LogSearch *search, int number, bool with_ptx) {
  Bisection *b = bisection_create_foreign(search->arena, search->options, search->log->name);
  Dumps dumps = search->chosen.at[number];
  do {
    b->snapshots.count = 0;
    add_log_stages(b, dumps, with_ptx ? ENDING_UNKNOWN : ending_of(search, dumps));
    judge_snapshots(b);
    if (with_ptx && b->reference.text && !b->culprit && !b->has_failed)
      judge_ptx(b, search->log->ptx);
  } while (bisection_vary_inputs(b));
  return b;
}

static bool blames_only_ptx(const Bisection *b) {
  const Snapshot *culprit = &b->snapshots.at[b->culprit];
  return b->culprit && !culprit->text && culprit->judgement->was_run;
}

typedef struct {
  Bisection *bisection; // Null if there is none.
  int number;
} Judged;

// An autotuner compiles a kernel many times over, and the PTX may be that of any. It goes with the
// first that it suits, or else with the last.
static Judged judge_source_of_ptx(const LogSearch *search) {
  Judged source = {0};
  for (int number = 0; number < search->chosen.count; number++) {
    if (!may_be_named(kernel_of(search, search->chosen.at[number]), search->log->ptx_kernel))
      continue;
    source = (Judged){judge_compilation(search, number, true), number};
    if (!blames_only_ptx(source.bisection)) break;
  }
  return source;
}

static Bisection *judge_compilations(const LogSearch *search, Judged with_ptx) {
  Judged shown = {0};
  int count = search->chosen.count;
  for (int number = 0; number < count; number++) {
    Bisection *b = with_ptx.bisection && with_ptx.number == number
                       ? with_ptx.bisection
                       : judge_compilation(search, number, false);
    if (bisection_outweighs(b, shown.bisection)) shown = (Judged){b, number};
    if (b->culprit || b->has_failed) break;
  }
  if (count > 1)
    bisection_note(shown.bisection, "this is compilation %d of %d, of %s; none before it is bad",
                   shown.number + 1, count, kernel_of(search, search->chosen.at[shown.number]));
  return shown.bisection;
}

static bool choose_compilations(LogSearch *search, Error *error) {
  Arena *arena = search->arena;
  const Log *log = search->log;
  const char *wanted = search->options->kernel;
  Compilations all = read_log(arena, log->text);
  if (all.count == 0)
    return fail(error,
                "%s has no IR dump; save stderr of a run with MLIR_ENABLE_DUMP=1 and "
                "TRITON_ALWAYS_COMPILE=1",
                log->name);
  Strings kernels = {0};
  Text names = {.arena = arena};
  FOR_EACH (dumps, all) {
    const char *kernel = kernel_of(search, *dumps);
    if (may_be_named(kernel, wanted)) PUSH(arena, search->chosen, *dumps);
    if (strings_contain(kernels, kernel)) continue;
    text_format(&names, "%s%s", kernels.count ? ", " : "", kernel);
    PUSH(arena, kernels, kernel);
  }
  if (search->chosen.count == 0)
    return fail(error, "%s has no kernel '%s', only %s", log->name, wanted, names.at);
  if (!wanted && kernels.count > 1 && gives_arguments(&search->options->inputs))
    return fail(error, "%s has several kernels (%s); say with --kernel which one is launched",
                log->name, names.at);
  return true;
}

Bisection *bisect_log(Arena *arena, const JudgeOptions *options, const Log *log) {
  LogSearch search = {arena, options, log};
  Bisection *b = bisection_create_foreign(arena, options, log->name);
  b->has_failed = !choose_compilations(&search, &b->error) || !check_gpu(b);
  if (b->has_failed) return b;
  Judged with_ptx = log->ptx.text ? judge_source_of_ptx(&search) : (Judged){0};
  if (with_ptx.bisection || !log->ptx.text) return judge_compilations(&search, with_ptx);
  b->has_failed = !fail(&b->error, "%s is the PTX of '%s', which is not %s", log->ptx.name,
                        log->ptx_kernel, options->kernel ? "the chosen kernel" : "in the log");
  return b;
}

static bool read_ptx_files(Arena *arena, const LogRequest *request, Log *log, Error *error) {
  FileData ptx, json;
  KernelMetadata metadata;
  PtxHeader header;
  int scratch = 0;
  if (!read_file(arena, request->ptx, &ptx, error) ||
      !read_file(arena, request->metadata, &json, error) ||
      !parse_metadata(arena, request->metadata, json.at, &metadata, &scratch, error))
    return false;
  ptx = decode_text(arena, ptx.at, ptx.size);
  if (!read_ptx_header(arena, ptx.at, &metadata, scratch, &header, error))
    return fail(error, "%s: %s", request->ptx, error->message);
  log->ptx = (Ptx){request->ptx, ptx.at, json.at};
  log->ptx_kernel = header.signature.kernel;
  return true;
}

bool read_log_files(Arena *arena, const LogRequest *request, Log *log, Error *error) {
  FileData bytes;
  if (!read_file(arena, request->log, &bytes, error)) return false;
  *log = (Log){request->log, decode_text(arena, bytes.at, bytes.size).at};
  return !request->ptx || read_ptx_files(arena, request, log, error);
}
