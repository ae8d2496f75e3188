// Greedy: an edit is made on a copy, and the copy is kept if it is smaller, valid, and still has
// the same pass failing in the same way. Sweeps of each kind of edit repeat until none gains
// anything.
#include "debug/reduce/reduction.h"

#include "debug/diff.h"
#include "debug/reduce/edits.h"
#include "debug/reduce/size.h"
#include "debug/trial.h"
#include "debug/triton/compiler.h"
#include "dialects/support.h"
#include "passes/registry.h"
#include "utils/bits.h"
#include "utils/platform.h"

#include <ctype.h>
#include <mlir-c/Diagnostics.h>

// A shrunken kernel that runs this much longer than the first has lost its loop's bound.
// TUNING: these are margins, not measurements.
enum { STEP_FACTOR = 4, SPARE_STEPS = 100000 };
enum { TEST_TIME_FACTOR = 5, MIN_TEST_SECONDS = 5 };
// Every trial that keeps a hang waits this long.
static const double HANG_SECONDS = 0.3;

// Trials

// What first follows the marker, without its places and its numbers.
static const char *words_after(Arena *arena, const char *marker, const char *output) {
  Text words = {.arena = arena};
  for (const char *at = strstr(output, marker); at && *at && *at != '\n' && *at != '<'; at++)
    if (isalpha((unsigned char)*at)) text_append(&words, at, 1);
  return text_string(&words);
}

// The last two are how Triton names a failed assertion and the pass that failed.
static bool says_the_same(Arena *arena, const char *a, const char *b) {
  static const char *const MARKERS[] = {"error: ", "Assertion `", "while executing ["};
  for (int i = 0; i < COUNT_OF(MARKERS); i++)
    if (strcmp(words_after(arena, MARKERS[i], a), words_after(arena, MARKERS[i], b)) != 0)
      return false;
  return true;
}

static bool is_same_failure(Arena *arena, const Judgement *a, const Judgement *b) {
  if (a->verdict != b->verdict || a->was_run != b->was_run) return false;
  switch (a->verdict) {
  case VERDICT_SANITIZER: return a->fault.kind == b->fault.kind;
  case VERDICT_CRASH:
    return a->status ? a->status == b->status : says_the_same(arena, a->output, b->output);
  case VERDICT_ERROR:
  case VERDICT_INVALID_IR: return says_the_same(arena, a->output, b->output);
  default: return true;
  }
}

// The module before the last pass must be good where the one after it fails. A lowering is judged
// by the IR that it was given.
static bool fails_on_device(const Reduction *r, Bisection *b) {
  const Snapshot *after = &LAST(b->snapshots);
  const Snapshot *before = after - 1;
  Device device = r->failure->device;
  if (!strcmp(before->shown, after->shown) ||
      !is_same_failure(b->arena, r->failure, trial_on_device(b, after, device)))
    return false;
  if (after->stage == STAGE_LLVM && before->stage != STAGE_LLVM) device = DEVICE_REF;
  if (device == DEVICE_REF && before == b->snapshots.at) return true;
  const Judgement *earlier = trial_on_device(b, before, device);
  // It ran to its end even if all that it stored is undefined.
  return earlier->verdict == VERDICT_GOOD ||
         (earlier->verdict == VERDICT_SKIPPED && earlier->undefined);
}

static bool fails_in_passes(Arena *arena, const Reduction *r) {
  Bisection *b = bisection_create(arena, &r->options, "", r->module, r->passes);
  for (int i = 1; i < b->snapshots.count; i++) {
    Snapshot *snapshot = &b->snapshots.at[i];
    trial_of_pass(b, snapshot[-1].text, snapshot);
    if (b->has_failed || verdict_is_bad(snapshot->judgement->verdict))
      return r->failure && i == r->passes.count &&
             is_same_failure(arena, r->failure, snapshot->judgement);
  }
  if (!r->failure) return trial_by_test(b, &LAST(b->snapshots))->verdict == VERDICT_GOOD;
  return r->failure->was_run && fails_on_device(r, b);
}

static bool is_same_pass_of_triton(Arena *arena, const Reduction *r) {
  const Bisection *b =
      bisect_triton(arena, &r->options, "", module_text(arena, r->module), r->last_stage);
  return !b->has_failed && b->culprit && !strcmp(b->snapshots.at[b->culprit].pass.flag, r->culprit);
}

// Null if the search failed.
static const Judgement *result_of_triton(Arena *arena, const Reduction *r) {
  const Bisection *b =
      judge_triton(arena, &r->options, "", module_text(arena, r->module), r->last_stage);
  return b->has_failed ? NULL : LAST(b->snapshots).judgement;
}

static bool fails_in_triton(Arena *arena, const Reduction *r) {
  const Judgement *result = result_of_triton(arena, r);
  return result && is_same_failure(arena, r->symptom, result) &&
         (!r->reads_every_log || is_same_pass_of_triton(arena, r));
}

// An edit may well make the user's test or Triton hang, and each such trial is waited out.
static void limit_tests(Reduction *r, double start_of_first) {
  double first = monotonic_seconds() - start_of_first;
  r->options.test_timeout = MAX(TEST_TIME_FACTOR * first, MIN_TEST_SECONDS);
}

// Triton goes no further than it must for the fault to show.
static void find_symptom(Reduction *r) {
  for (; r->last_stage <= STAGE_LLVM; r->last_stage++) {
    double start = monotonic_seconds();
    const Judgement *result = result_of_triton(r->arena, r);
    if (!result || !verdict_is_bad(result->verdict)) continue;
    r->symptom = result;
    limit_tests(r, start);
    return;
  }
  r->is_stopped = true;
}

static bool still_fails(const Reduction *r) {
  if (!mlirOperationVerify(r->module) || !check_meaning(r->module)) return false;
  Arena arena = {0};
  bool fails = r->options.triton ? fails_in_triton(&arena, r) : fails_in_passes(&arena, r);
  arena_free(&arena);
  return fails;
}

static bool is_over(Reduction *r) { return r->is_stopped |= was_interrupted(); }

bool reduction_start(Reduction *r) {
  double start = monotonic_seconds();
  bool holds = still_fails(r);
  limit_tests(r, start);
  return holds;
}

// `candidate` is the reduction with another module, other passes or no given inputs. Takes its
// module.
static bool adopt_if_failing(Reduction *r, const Reduction *candidate, const char *edit) {
  // An interrupt cuts a trial short, which looks like a hang.
  bool holds = still_fails(candidate) && !is_over(r);
  r->trials++;
  if (!same(candidate->module, r->module)) erase_op(holds ? r->module : candidate->module);
  if (!holds) return false;
  r->module = candidate->module;
  r->passes = candidate->passes;
  r->options = candidate->options;
  r->is_stopped = !r->on_progress(r, edit, r->data);
  return true;
}

static bool adopt_if_smaller(Reduction *r, const Reduction *candidate, const char *edit) {
  if (is_smaller(size_of(candidate->module, candidate->passes), size_of(r->module, r->passes)))
    return adopt_if_failing(r, candidate, edit);
  erase_op(candidate->module);
  return false;
}

// Passes and inputs

static PassList without_pass(Arena *arena, PassList passes, int index) {
  PassList kept = {0};
  for (int i = 0; i < passes.count; i++)
    if (i != index) PUSH(arena, kept, passes.at[i]);
  return kept;
}

static bool keep_last_pass(Reduction *r) {
  if (r->passes.count <= 2) return false;
  Reduction alone = *r;
  alone.passes = (PassList){&LAST(r->passes), 1};
  return adopt_if_failing(r, &alone, "dropped the other passes");
}

// Those before the last that leave the module as it is.
static bool drop_idle_passes(Reduction *r) {
  Arena arena = {0};
  Bisection *b = bisection_create(&arena, &r->options, "", r->module, r->passes);
  Reduction candidate = *r;
  candidate.passes = (PassList){0};
  for (Snapshot *at = b->snapshots.at + 1; at <= &LAST(b->snapshots); at++) {
    if (at[-1].text && at != &LAST(b->snapshots)) trial_of_pass(b, at[-1].text, at);
    if (!at->text || strcmp(at->shown, at[-1].shown) != 0)
      PUSH(r->arena, candidate.passes, at->pass);
  }
  arena_free(&arena);
  return candidate.passes.count < r->passes.count &&
         adopt_if_failing(r, &candidate, "dropped idle passes");
}

static bool drop_each_pass(Reduction *r) {
  int before = r->passes.count;
  for (int i = r->passes.count - (r->failure ? 2 : 1); i >= 0 && !is_over(r); i--) {
    Reduction candidate = *r;
    candidate.passes = without_pass(r->arena, r->passes, i);
    adopt_if_failing(r, &candidate, "dropped a pass");
  }
  return r->passes.count < before;
}

// A mark would not survive the next edit, and the LLVM dialect has no answer to compare with.
static bool apply_first_pass(Reduction *r) {
  if (r->passes.count < 2 || is_over(r)) return false;
  const Pass *pass = pass_find(r->passes.at->flag);
  Arena arena = {0};
  Bisection *b = bisection_create(&arena, &r->options, "", r->module, r->passes);
  Snapshot *first = &b->snapshots.at[1];
  trial_of_pass(b, first[-1].text, first);
  Reduction candidate = *r;
  candidate.passes = without_pass(r->arena, r->passes, 0);
  candidate.module = NO_OP;
  if (first->text && first->stage != STAGE_LLVM && !(pass && pass->mark))
    candidate.module =
        mlirOperationCreateParse(op_context(r->module), string_ref(first->text), string_ref(""));
  arena_free(&arena);
  return exists(candidate.module) && adopt_if_smaller(r, &candidate, "applied the first pass");
}

// The front end's IR is twice the size that it need be, and each of Triton's trials is slow.
static void simplify_for_triton(Reduction *r) {
  PassEntry passes[] = {{"inline"}, {"canonicalize"}, {"cse"}, {"symbol-dce"}};
  Arena arena = {0};
  Bisection *b =
      bisection_create(&arena, &r->options, "", r->module, (PassList){passes, COUNT_OF(passes)});
  for (Snapshot *at = b->snapshots.at + 1; at <= &LAST(b->snapshots) && at[-1].text; at++)
    trial_of_pass(b, at[-1].text, at);
  const char *text = LAST(b->snapshots).text;
  Reduction candidate = *r;
  candidate.module =
      text ? mlirOperationCreateParse(op_context(r->module), string_ref(text), string_ref(""))
           : NO_OP;
  arena_free(&arena);
  if (exists(candidate.module)) adopt_if_smaller(r, &candidate, "inlined and simplified");
}

static bool drop_inputs(Reduction *r) {
  bool has_any = gives_arguments(&r->options.inputs) || r->options.inputs.grid;
  for (int binds = 0; binds < 2 && has_any && !is_over(r); binds++) {
    Reduction candidate = *r;
    candidate.module = mlirOperationClone(r->module);
    candidate.options.inputs = (InputRequest){0};
    if (binds) bind_scalars(&(Site){r->arena, candidate.module, .inputs = &r->options.inputs});
    tidy_module(r->arena, candidate.module);
    if (adopt_if_failing(r, &candidate, "dropped the given inputs")) return true;
  }
  return false;
}

// The module

typedef enum { WHOLE_MODULE, FIRST_TO_LAST, LAST_TO_FIRST } Sweep;

// The cuts that can take most come first.
static const struct {
  Edit *edit;
  Sweep sweep;
  const char *name;
} EDITS[] = {
    {halve_tensors, WHOLE_MODULE, "halved tensors"},
    {keep_one_value, FIRST_TO_LAST, "kept one value"},
    {drop_op, LAST_TO_FIRST, "dropped an op"},
    {drop_control_flow, FIRST_TO_LAST, "dropped control flow"},
    {drop_carried_value, FIRST_TO_LAST, "dropped a carried value"},
    {drop_mask, LAST_TO_FIRST, "dropped a mask"},
    {use_constant, LAST_TO_FIRST, "used a constant"},
    {use_new_input, LAST_TO_FIRST, "used a new input"},
    {use_earlier_value, LAST_TO_FIRST, "used an earlier value"},
    {repeat_operand, LAST_TO_FIRST, "repeated an operand"},
    {merge_equal_values, WHOLE_MODULE, "merged equal values"},
    {drop_parameters, WHOLE_MODULE, "dropped parameters"},
};

// `position` counts from the end that the sweep starts at. True if some choice there was kept.
static bool edit_at(Reduction *r, int kind, int position) {
  EditResult result = EDIT_DECLINED;
  bool is_kept = false;
  for (int choice = 0; result != EDIT_EXHAUSTED && !is_kept && !is_over(r); choice++) {
    Arena arena = {0};
    Reduction candidate = *r;
    candidate.module = mlirOperationClone(r->module);
    Ops ops = ops_under(&arena, candidate.module);
    Site site = {&arena, candidate.module, .choice = choice, &r->options.inputs,
                 r->options.triton != NULL};
    if (EDITS[kind].sweep != WHOLE_MODULE)
      site.op = ops.at[EDITS[kind].sweep == FIRST_TO_LAST ? position : ops.count - 1 - position];
    result = EDITS[kind].edit(&site);
    if (result == EDIT_MADE) {
      tidy_module(&arena, candidate.module);
      is_kept = adopt_if_smaller(r, &candidate, EDITS[kind].name);
    } else {
      erase_op(candidate.module);
    }
    arena_free(&arena);
  }
  return is_kept;
}

// After a success, another op has the same position.
static bool sweep(Reduction *r, int kind) {
  bool gained = false;
  bool is_whole = EDITS[kind].sweep == WHOLE_MODULE;
  for (int position = 0; position < (is_whole ? 1 : count_ops(r->module) - 1) && !is_over(r);) {
    if (edit_at(r, kind, position)) gained = true;
    else position++;
  }
  return gained;
}

static MlirLogicalResult ignore_diagnostic(MlirDiagnostic diagnostic, void *data) {
  (void)diagnostic, (void)data;
  return mlirLogicalResultSuccess();
}

// Passes go one by one only once the module is small, and so quick to run and to lower.
static bool reduce_once(Reduction *r) {
  bool gained = keep_last_pass(r) || drop_idle_passes(r);
  gained |= drop_inputs(r);
  for (int kind = 0; kind < COUNT_OF(EDITS); kind++) gained |= sweep(r, kind);
  gained |= drop_idle_passes(r);
  gained |= drop_each_pass(r);
  while (apply_first_pass(r)) gained = true;
  return gained;
}

// Only Triton's log names the pass, and it is slow to print. So a round trusts the symptom alone,
// and is done again with care if it turns out to have drifted to another pass.
static bool reduce_once_in_triton(Reduction *r) {
  Reduction before = *r;
  before.module = mlirOperationClone(r->module);
  int ops = count_ops(r->module);
  simplify_for_triton(r);
  bool gained = reduce_once(r) || count_ops(r->module) < ops;
  Arena arena = {0};
  bool has_drifted = gained && !is_over(r) && !is_same_pass_of_triton(&arena, r) && !is_over(r) &&
                     !r->reads_every_log;
  arena_free(&arena);
  erase_op(has_drifted ? r->module : before.module);
  if (!has_drifted) return gained;
  r->module = before.module;
  r->options = before.options;
  r->reads_every_log = true;
  return true;
}

void reduction_run(Reduction *r) {
  Context context = op_context(r->module);
  MlirDiagnosticHandlerID quiet =
      mlirContextAttachDiagnosticHandler(context, ignore_diagnostic, NULL, NULL);
  if (r->options.triton) find_symptom(r);
  for (bool gained = true; gained && !is_over(r);)
    gained = r->options.triton ? reduce_once_in_triton(r) : reduce_once(r);
  mlirContextDetachDiagnosticHandler(context, quiet);
}

Reduction reduction_of_test(Arena *arena, const JudgeOptions *options, Op module, PassList passes) {
  return (Reduction){arena, *options, mlirOperationClone(module), passes};
}

Reduction reduction_of_failure(const Bisection *b, Op module) {
  const Snapshot *culprit = &b->snapshots.at[b->culprit];
  PassList passes = b->is_foreign ? (PassList){0} : bisection_passes(b, b->culprit);
  Reduction r = reduction_of_test(b->arena, b->options, module, passes);
  r.options.input_set = b->reference.input_set;
  r.options.keeps_input_set = true;
  r.culprit = culprit->pass.flag;
  r.failure = culprit->judgement;
  r.last_stage = STAGE_TTGIR;
  if (!r.failure->was_run && r.failure->verdict == VERDICT_HANG)
    r.options.timeout = MIN(r.options.timeout, HANG_SECONDS);
  Signature signature;
  if (!b->reference.has_answer ||
      !ref_signature(b->arena, ref_find_kernel(module), &signature, &(Fault){0}))
    return r;
  r.options.inputs = portable_request(b->arena, &r.options.inputs, &signature);
  r.options.step_limit = b->reference.steps * STEP_FACTOR + SPARE_STEPS;
  return r;
}

void reduction_free(Reduction *r) { erase_op(r->module); }
