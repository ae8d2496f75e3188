#include "debug/trial.h"

#include "debug/diff.h"
#include "debug/input_sets.h"
#include "utils/bits.h"
#include "utils/platform.h"

#include <inttypes.h>

// Compiling and running take longer than a pass.
enum { PASS_TIMEOUTS_PER_RUN = 12, MIN_RUN_SECONDS = 60 };

double run_timeout(const JudgeOptions *options) {
  return MAX(PASS_TIMEOUTS_PER_RUN * options->timeout, MIN_RUN_SECONDS);
}

Device ptx_device(const JudgeOptions *options) {
  return options->device == DEVICE_REF ? DEVICE_SIM : options->device;
}

static AnswerRequest answer_request(const Bisection *b) {
  const JudgeOptions *options = b->options;
  return (AnswerRequest){b->reference.text, input_set(&options->inputs, b->reference.input_set),
                         options->device == DEVICE_CUDA,
                         options->step_limit ? options->step_limit : DEFAULT_STEP_LIMIT};
}

static Outcome *run_trial(Bisection *b, Trial trial, const char *what) {
  const JudgeOptions *options = b->options;
  trial.options = options->compile;
  trial.is_foreign = b->is_foreign;
  if (trial.kind == TRIAL_ANSWER || trial.kind == TRIAL_RUN) trial.answer = answer_request(b);
  double seconds = trial.kind == TRIAL_PASS ? options->timeout : run_timeout(options);
  Outcome *outcome = worker_process_try(options->worker, b->arena, trial, seconds, what, &b->error);
  b->has_failed |= !outcome;
  return outcome ? outcome : NEW(b->arena, Outcome, 1);
}

void trial_of_pass(Bisection *b, const char *before, Snapshot *snapshot) {
  Outcome *outcome = run_trial(b, (Trial){TRIAL_PASS, before, .pass = snapshot->pass}, "the pass");
  snapshot->text = outcome->text;
  snapshot->shown = outcome->text ? without_locations(b->arena, outcome->text) : NULL;
  snapshot->stage = outcome->stage;
  snapshot->last_rewrite = outcome->last_rewrite;
  snapshot->judgement = &outcome->judgement;
}

Judgement *trial_of_reading(Bisection *b, const Snapshot *snapshot) {
  Judgement *judgement =
      &run_trial(b, (Trial){TRIAL_READ, snapshot->text}, "reading it")->judgement;
  if (verdict_is_bad(judgement->verdict)) judgement->verdict = VERDICT_SKIPPED;
  return judgement;
}

bool check_gpu(Bisection *b) {
  if (b->options->device != DEVICE_CUDA) return true;
  const Judgement *found = &run_trial(b, (Trial){TRIAL_FIND_GPU}, "the driver")->judgement;
  if (found->verdict != VERDICT_GOOD && !b->has_failed)
    b->has_failed = !fail(&b->error, "%s", found->fault.message);
  return !b->has_failed;
}

// The answer

const Outcome *trial_of_reference(Bisection *b) {
  Outcome *outcome = run_trial(b, (Trial){TRIAL_ANSWER}, "ref");
  if (verdict_is_bad(outcome->judgement.verdict)) outcome->judgement.fault.kind = FAULT_UNSUPPORTED;
  b->reference.has_answer = outcome->text != NULL;
  b->reference.steps = outcome->steps;
  b->reference.bounds = outcome->bounds;
  b->reference.is_users_launch = outcome->is_users_launch;
  b->compared += outcome->judgement.compared;
  return outcome;
}

static const char *located_message(Arena *arena, const Fault *fault) {
  if (!fault->source.file[0]) return fault->message;
  return arena_format(arena, "%s (%s:%d)", fault->message, fault->source.file, fault->source.line);
}

// With the user's own arguments, a fault in the input is a finding that no pass is to blame for.
static void explain_missing_answer(Bisection *b, const Fault *fault) {
  const char *reason = located_message(b->arena, fault);
  if (fault->kind == FAULT_UNSUPPORTED) bisection_note(b, "the input cannot be run: %s", reason);
  else if (!gives_arguments(&b->options->inputs))
    bisection_note(b, "the input fails on generated inputs, so give --launch or --arg: %s", reason);
  else b->has_failed = !fail(&b->error, "the input fails before any pass has run: %s", reason);
}

static void name_input_set(Bisection *b, const char *flags) {
  InputRequest inputs = input_set(&b->options->inputs, b->reference.input_set);
  const char *values =
      inputs.values ? arena_format(b->arena, " --values %s", contents_name(inputs.values)) : "";
  bisection_note(b,
                 "it takes other generated inputs to show this: tt-run makes them with "
                 "--seed %" PRIu64 "%s %s",
                 inputs.seed, values, flags);
}

void settle_answer(Bisection *b, int snapshot) {
  b->reference = (Reference){b->snapshots.at[snapshot].text, snapshot, b->reference.input_set};
  const Outcome *outcome = trial_of_reference(b);
  if (b->has_failed) return;
  if (!b->reference.has_answer) explain_missing_answer(b, &outcome->judgement.fault);
  else if (b->reference.input_set) name_input_set(b, outcome->text);
}

// Runs

// Null if there is an answer.
static Judgement *skip_without_answer(Bisection *b) {
  if (!b->reference.text) settle_answer(b, 0);
  if (b->reference.has_answer) return NULL;
  Judgement *judgement = NEW(b->arena, Judgement, 1);
  judgement_set(judgement, VERDICT_SKIPPED, "there is no answer to compare with");
  return judgement;
}

// A process of our own that dies says nothing of another's IR, or of IR that is only interpreted.
static Judgement *as_run_on(const Bisection *b, Device device, Judgement *judgement) {
  if (judgement->status && (device == DEVICE_REF || b->is_foreign))
    judgement->verdict = VERDICT_SKIPPED;
  judgement->was_run = judgement->verdict != VERDICT_SKIPPED;
  judgement->device = device;
  return judgement;
}

Judgement *trial_of_ptx(Bisection *b, Ptx ptx, Device device, Strictness strictness) {
  Judgement *judgement = skip_without_answer(b);
  if (judgement) return judgement;
  Trial trial = {TRIAL_RUN, ptx.text, .device = device, ptx.name, ptx.metadata, strictness};
  judgement = as_run_on(b, device, &run_trial(b, trial, "running it")->judgement);
  if (judgement->verdict == VERDICT_GOOD) b->last_good_ptx = ptx;
  return judgement;
}

static Judgement *lower_and_run(Bisection *b, const Snapshot *snapshot, Device device) {
  Trial trial = {TRIAL_LOWER, snapshot->text, .before_lowering = snapshot->before_lowering};
  Outcome *lowered = run_trial(b, trial, "compiling it");
  if (!lowered->text) return as_run_on(b, device, &lowered->judgement);
  // From TTIR on, every fence and wait is ours to place.
  Strictness strictness = snapshot->strictness;
  if (!b->is_foreign && b->snapshots.at->stage == STAGE_TTIR) {
    strictness.fence_rule = FENCES_OF_THE_ISA;
    strictness.awaits_copies = true;
  }
  return trial_of_ptx(b, (Ptx){"<PTX>", lowered->text, lowered->metadata}, device, strictness);
}

Judgement *trial_on_device(Bisection *b, const Snapshot *snapshot, Device device) {
  Judgement *judgement = skip_without_answer(b);
  if (judgement) return judgement;
  if (device != DEVICE_REF) return lower_and_run(b, snapshot, device);
  Trial trial = {TRIAL_RUN, snapshot->text, .strictness = snapshot->strictness};
  judgement = as_run_on(b, device, &run_trial(b, trial, "ref")->judgement);
  if (judgement->verdict == VERDICT_GOOD) b->last_good_module = snapshot->text;
  return judgement;
}

// The user's test

const char *test_command(Arena *arena, const char *test, const char *word) {
  if (!strstr(test, "{}")) return arena_format(arena, "%s %s", test, word);
  Text command = {.arena = arena};
  for (const char *hole; (hole = strstr(test, "{}")); test = hole + strlen("{}"))
    text_format(&command, "%.*s%s", (int)(hole - test), test, word);
  return arena_format(arena, "%s%s", command.at, test);
}

double test_timeout(const Bisection *b) {
  return b->options->test_timeout > 0 ? b->options->test_timeout : run_timeout(b->options);
}

static bool run_test(Bisection *b, const char *text, ProcessResult *result) {
  const char *directory = make_temporary_directory(b->arena, &b->error);
  if (!directory) return false;
  const char *path = path_join(b->arena, directory, "module.mlir");
  bool ran = write_file(path, text, strlen(text), &b->error) &&
             run_shell_command(
                 b->arena, test_command(b->arena, b->options->test, shell_quote(b->arena, path)),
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
  snprintf(judgement->output, OUTPUT_BYTES, "%s%s", result.out.at, result.err.at);
  judgement->status = result.status;
  Verdict verdict = result.status == 0 ? VERDICT_GOOD : VERDICT_TEST_FAILED;
  if (result.timed_out)
    judgement_set(judgement, verdict, "the test is still running after %g s", test_timeout(b));
  else
    judgement_set(judgement, result.status == CANNOT_JUDGE ? VERDICT_SKIPPED : verdict,
                  "the test ended with %s", process_status_text(b->arena, result.status));
  return judgement;
}
