// A trial's work runs in a child and fills a report there. If the child dies, the parent makes a
// verdict of how it died.
#include "debug/trial.h"

#include "debug/diff.h"
#include "dialects/support.h"
#include "exec/cuda/cuda.h"
#include "exec/sim/sim.h"
#include "ir/attrs.h"
#include "passes/list.h"
#include "utils/bits.h"
#include "utils/platform.h"

#include <inttypes.h>

// Compiling and running take longer than a pass.
enum { PASS_TIMEOUTS_PER_RUN = 12, MIN_RUN_SECONDS = 60 };
// A kernel that takes this many times the input's steps will never end. A step of ref may be a
// thousand multiplications.
enum { REF_STEP_FACTOR = 64, SIM_STEP_FACTOR = 4096, SPARE_STEPS = 1 << 20 };

static const char SNAPSHOT_NAME[] = "<module>";

typedef struct {
  Judgement judgement;
  bool is_finished;
  Stage stage;
  RewriteCounter rewrites;
} Report;

typedef struct {
  const Bisection *bisection;
  const char *text;
  PassEntry pass;
  Device device;
  const char *ptx_name, *metadata; // If the text is PTX.
} Trial;

typedef void TrialWork(const void *trial, void *report, FILE *out);

// In the parent

static double run_timeout(const Bisection *b) {
  return MAX(PASS_TIMEOUTS_PER_RUN * b->options->timeout, MIN_RUN_SECONDS);
}

static void keep_output(Judgement *judgement, const char *out, const char *err) {
  snprintf(judgement->output, sizeof judgement->output, "%s%s", out, err);
}

static Report *run_trial(Bisection *b, TrialWork *work, const Trial *trial, double timeout,
                         const char *what, const char **out) {
  Report *report = NEW(b->arena, Report, 1);
  Judgement *judgement = &report->judgement;
  ChildWork child = {work, trial, report, sizeof *report, timeout};
  ProcessResult result;
  if (!run_in_child(b->arena, &child, &result, &b->error)) {
    b->has_failed = true;
    return report;
  }
  keep_output(judgement, "", result.err.at);
  if (out && result.status == 0 && result.out.size > 0) *out = result.out.at;
  if (report->is_finished) return report;
  judgement->status = result.status;
  if (result.timed_out)
    judgement_set(judgement, VERDICT_HANG, "%s is still running after %g s", what, timeout);
  else
    judgement_set(judgement, VERDICT_CRASH, "%s ended with %s", what,
                  process_status_text(b->arena, result.status));
  return report;
}

// The options that only choose passes have been used, and counts may not contradict a module.
static CompileOptions snapshot_options(const Bisection *b) {
  CompileOptions options = b->options->compile;
  options.filter = (PassFilter){0};
  options.before_llvm = options.after_llvm = (Strings){0};
  options.settings.num_warps = options.settings.num_ctas = 0;
  options.verify_each = options.timing = false;
  return options;
}

// In the child, which frees nothing

static Compilation *open_snapshot(const Trial *trial, Report *report) {
  const Bisection *b = trial->bisection;
  CompileOptions options = snapshot_options(b);
  Compilation *compilation = compilation_open_text(SNAPSHOT_NAME, trial->text, &options);
  if (compilation) compilation_suggest(compilation, &b->options->compile.settings);
  else if (b->is_foreign) judgement_set(&report->judgement, VERDICT_SKIPPED, "it cannot be read");
  else judgement_set(&report->judgement, VERDICT_INVALID_IR, "the IR cannot be read back");
  report->is_finished = !compilation;
  return compilation;
}

static void read_module(const void *trial, void *data, FILE *out) {
  (void)out;
  Report *report = data;
  open_snapshot(trial, report);
  report->is_finished = true;
}

static void run_pass(const void *what, void *data, FILE *out) {
  const Trial *trial = what;
  Report *report = data;
  Compilation *compilation = open_snapshot(trial, report);
  if (!compilation) return;
  Op module = compilation_module(compilation);
  report->rewrites.pass = trial->pass;
  if (is_optimization(trial->pass.flag)) count_rewrites(op_context(module), &report->rewrites);
  PassEntry unlimited = {trial->pass.flag, trial->pass.options, trial->pass.anchor};
  compilation_set_passes(compilation, (PassList){&unlimited, 1});
  if (!compilation_advance(compilation, STAGE_LLVM))
    judgement_set(&report->judgement, VERDICT_ERROR, "the pass failed");
  else if (!mlirOperationVerify(module) || !check_support(module))
    judgement_set(&report->judgement, VERDICT_INVALID_IR, "the verifier rejects what it made");
  // Printing invalid IR may crash, which changes no verdict.
  report->is_finished = verdict_is_bad(report->judgement.verdict);
  if (report->judgement.verdict == VERDICT_ERROR) return;
  report->stage = module_stage(module);
  fputs(module_text(trial->bisection->arena, module), out);
  report->is_finished = true;
}

static uint64_t step_limit(const Answer *answer, uint64_t factor) {
  return MIN(tracking_steps(answer->tracking) * factor + SPARE_STEPS, DEFAULT_STEP_LIMIT * factor);
}

static void judge_run(const Answer *answer, const Launch *launch, bool ran, Judgement *judgement) {
  FaultKind kind = judgement->fault.kind;
  if (ran) answer_compare(answer, launch->memory, judgement);
  else if (kind == FAULT_UNSUPPORTED) judgement->verdict = VERDICT_SKIPPED;
  else if (kind == FAULT_STEP_LIMIT)
    judgement_set(judgement, VERDICT_HANG, "the kernel no longer ends");
  else judgement->verdict = VERDICT_SANITIZER;
}

static void run_in_ref(const Answer *answer, Op module, Judgement *judgement) {
  Op kernel = ref_find_kernel(module);
  Launch launch;
  if (!exists(kernel)) {
    judgement_set(judgement, VERDICT_SKIPPED, "ref runs only modules with a public tt.func");
    return;
  }
  bool ran = answer_new_launch(answer, &launch, &judgement->fault);
  launch.step_limit = step_limit(answer, REF_STEP_FACTOR);
  launch.ignores_hints = true;
  ran = ran && ref_run(kernel, &launch, &answer->foreign, &judgement->fault);
  judge_run(answer, &launch, ran, judgement);
}

// Null, with a reason, if the launch cannot be made to fit the PTX.
static const Target *fit_launch(const Trial *trial, Launch *launch, Fault *fault) {
  Arena *arena = trial->bisection->arena;
  KernelMetadata *metadata = &launch->metadata;
  int scratch_parameters = 0;
  PtxHeader header;
  Error error;
  bool is_read = parse_metadata(arena, "the metadata", trial->metadata, metadata,
                                &scratch_parameters, &error) &&
                 read_ptx_header(arena, trial->text, metadata, scratch_parameters, &header, &error);
  const Target *target = is_read ? target_parse(header.target, &error) : NULL;
  if (!target) {
    fault_set(fault, FAULT_UNSUPPORTED, "%s", error.message);
    return NULL;
  }
  metadata->name = header.signature.kernel;
  GpuKind gpu = gpu_of(target);
  return launch_fits_gpu(launch, &gpu, 0, fault) ? target : NULL;
}

static void run_ptx(const Trial *trial, Judgement *judgement) {
  const Answer *answer = trial->bisection->answer;
  Fault *fault = &judgement->fault;
  Launch launch;
  const Target *target =
      answer_new_launch(answer, &launch, fault) ? fit_launch(trial, &launch, fault) : NULL;
  if (!target) {
    judgement->verdict = VERDICT_SKIPPED;
    return;
  }
  launch.step_limit = step_limit(answer, SIM_STEP_FACTOR);
  GpuKind gpu = gpu_of(target);
  SimModule *module =
      trial->device == DEVICE_SIM ? sim_load(trial->text, trial->ptx_name, fault) : NULL;
  bool ran = trial->device == DEVICE_SIM ? module && sim_run(module, &launch, fault)
                                         : cuda_run(trial->text, &gpu, &launch, fault);
  judge_run(answer, &launch, ran, judgement);
}

// convert-to-llvm alone runs only the required steps that are missing, and so heals nothing.
static void lower_and_run(const Trial *trial, Compilation *compilation, Judgement *judgement) {
  PassEntry lowering[] = {{convert_to_gpu_pass.flag}, {convert_to_llvm_pass.flag}};
  Stage stage = module_stage(compilation_module(compilation));
  compilation_set_passes(compilation,
                         (PassList){lowering + stage, COUNT_OF(lowering) - (int)stage});
  Trial lowered = *trial;
  lowered.text = compilation_ptx(compilation);
  lowered.metadata = lowered.text ? compilation_metadata(compilation) : NULL;
  lowered.ptx_name = "<PTX>";
  if (lowered.metadata) run_ptx(&lowered, judgement);
  else if (stage == STAGE_LLVM)
    judgement_set(judgement, VERDICT_ERROR, "LLVM refuses what it made");
  else judgement_set(judgement, VERDICT_SKIPPED, "it cannot be lowered as it stands");
}

static void run_on_device(const void *what, void *data, FILE *out) {
  (void)out;
  const Trial *trial = what;
  Report *report = data;
  Compilation *compilation = trial->ptx_name ? NULL : open_snapshot(trial, report);
  if (trial->ptx_name) run_ptx(trial, &report->judgement);
  else if (compilation && trial->device != DEVICE_REF)
    lower_and_run(trial, compilation, &report->judgement);
  else if (compilation)
    run_in_ref(trial->bisection->answer, compilation_module(compilation), &report->judgement);
  report->is_finished = true;
}

static void look_for_gpu(const void *trial, void *data, FILE *out) {
  (void)trial, (void)out;
  Report *report = data;
  if (cuda_available(&report->judgement.fault)) report->judgement.verdict = VERDICT_GOOD;
  report->is_finished = true;
}

// The trials

void trial_of_pass(Bisection *b, const char *before, Snapshot *snapshot) {
  Trial trial = {b, before, snapshot->pass};
  snapshot->text = NULL;
  Report *report = run_trial(b, run_pass, &trial, b->options->timeout, "the pass", &snapshot->text);
  snapshot->shown = snapshot->text ? without_locations(b->arena, snapshot->text) : NULL;
  snapshot->stage = report->stage;
  snapshot->last_rewrite = report->rewrites.last;
  snapshot->judgement = &report->judgement;
}

Judgement *trial_of_reading(Bisection *b, const Snapshot *snapshot) {
  Trial trial = {b, snapshot->text};
  Judgement *judgement =
      &run_trial(b, read_module, &trial, b->options->timeout, "reading it", NULL)->judgement;
  if (verdict_is_bad(judgement->verdict)) judgement->verdict = VERDICT_SKIPPED;
  return judgement;
}

// With the user's own arguments, a fault in the input is a finding that no pass is to blame for.
void settle_answer(Bisection *b, const Snapshot *snapshot) {
  const JudgeOptions *options = b->options;
  CompileOptions compile = snapshot_options(b);
  AnswerRequest request = {SNAPSHOT_NAME,
                           snapshot->text,
                           options->inputs,
                           b->input_set,
                           &compile,
                           options->device == DEVICE_CUDA,
                           options->step_limit ? options->step_limit : DEFAULT_STEP_LIMIT};
  b->answer = answer_find(b->arena, &request);
  b->first_in_ref = snapshot->text;
  const Fault *fault = &b->answer->fault;
  if (fault->kind == FAULT_NONE && b->input_set)
    PUSH(b->arena, b->notes,
         arena_format(
             b->arena,
             "it takes other generated inputs to show this: tt-run makes them with --seed %" PRIu64
             " %s",
             b->answer->request.seed,
             launch_flags(b->arena, &b->answer->launch, &b->answer->signature)));
  if (fault->kind == FAULT_NONE) return;
  const char *reason = fault->message;
  if (fault->source.file[0])
    reason = arena_format(b->arena, "%s (%s:%d)", reason, fault->source.file, fault->source.line);
  if (fault->kind == FAULT_UNSUPPORTED)
    PUSH(b->arena, b->notes, arena_format(b->arena, "the input cannot be run: %s", reason));
  else if (!gives_arguments(&options->inputs))
    PUSH(b->arena, b->notes,
         arena_format(b->arena,
                      "the input fails on generated inputs, so give --launch or --arg: %s",
                      reason));
  else b->has_failed = !fail(&b->error, "the input fails before any pass has run: %s", reason);
}

static Judgement *judge_on_device(Bisection *b, const Trial *trial) {
  if (!b->answer) settle_answer(b, &b->snapshots.at[0]);
  if (b->answer->fault.kind != FAULT_NONE) {
    Judgement *judgement = NEW(b->arena, Judgement, 1);
    judgement_set(judgement, VERDICT_SKIPPED, "there is no answer to compare with");
    return judgement;
  }
  const char *what = trial->device == DEVICE_REF ? "ref" : "compiling and running it";
  Judgement *judgement = &run_trial(b, run_on_device, trial, run_timeout(b), what, NULL)->judgement;
  // A process of our own that dies says nothing of another's IR, or of IR that is only interpreted.
  if (judgement->status && (trial->device == DEVICE_REF || b->is_foreign))
    judgement->verdict = VERDICT_SKIPPED;
  judgement->was_run = judgement->verdict != VERDICT_SKIPPED;
  judgement->device = trial->device;
  return judgement;
}

Judgement *trial_on_device(Bisection *b, const Snapshot *snapshot, Device device) {
  if (device == DEVICE_REF) b->last_in_ref = snapshot->text;
  return judge_on_device(b, &(Trial){b, snapshot->text, .device = device});
}

Judgement *trial_of_ptx(Bisection *b, const char *name, const char *ptx, const char *metadata,
                        Device device) {
  return judge_on_device(b, &(Trial){b, ptx, .device = device, name, metadata});
}

bool check_gpu(Bisection *b) {
  const Judgement *found =
      &run_trial(b, look_for_gpu, &(Trial){b}, run_timeout(b), "the driver", NULL)->judgement;
  if (found->verdict != VERDICT_GOOD && !b->has_failed)
    b->has_failed = !fail(&b->error, "%s", found->fault.message);
  return !b->has_failed;
}

// The user's test

const char *test_command(Arena *arena, const char *test, const char *word) {
  if (!strstr(test, "{}")) return arena_format(arena, "%s %s", test, word);
  Text command = {.arena = arena};
  for (const char *hole; (hole = strstr(test, "{}")); test = hole + strlen("{}"))
    text_format(&command, "%.*s%s", (int)(hole - test), test, word);
  return arena_format(arena, "%s%s", command.at, test);
}

static double test_timeout(const Bisection *b) {
  return b->options->test_timeout > 0 ? b->options->test_timeout : run_timeout(b);
}

static bool run_test(Bisection *b, const char *text, ProcessResult *result) {
  const char *directory = make_temporary_directory(b->arena, &b->error);
  if (!directory) return false;
  const char *path = path_join(b->arena, directory, "module.mlir");
  bool ran = write_file(path, text, strlen(text), &b->error) &&
             run_shell_command(b->arena,
                               test_command(b->arena, b->options->test, shell_word(b->arena, path)),
                               test_timeout(b), result, &b->error);
  remove_path(path);
  remove_path(directory);
  return ran;
}

Judgement *trial_by_test(Bisection *b, const Snapshot *snapshot) {
  enum { CANNOT_JUDGE = 125 }; // As for git bisect.
  Judgement *judgement = NEW(b->arena, Judgement, 1);
  ProcessResult result;
  if (!run_test(b, snapshot->text, &result)) {
    b->has_failed = true;
    return judgement;
  }
  keep_output(judgement, result.out.at, result.err.at);
  judgement->status = result.status;
  Verdict verdict = result.status == 0 ? VERDICT_GOOD : VERDICT_TEST_FAILED;
  if (result.timed_out)
    judgement_set(judgement, verdict, "the test is still running after %g s", test_timeout(b));
  else
    judgement_set(judgement, result.status == CANNOT_JUDGE ? VERDICT_SKIPPED : verdict,
                  "the test ended with %s", process_status_text(b->arena, result.status));
  return judgement;
}
