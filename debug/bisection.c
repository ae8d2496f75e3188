// The search. Passes run in order, and each change is judged at once by what is cheap: ref, or the
// user's test. Lowering is not cheap, so a device gets only the last module; if that one is bad,
// the search goes back for the first that is. A bad pass is then run again with fewer and fewer of
// its rewrites.
#include "debug/bisection.h"

#include "debug/diff.h"
#include "debug/input_sets.h"
#include "debug/trial.h"
#include "passes/list.h"
#include "utils/bits.h"

Snapshot *bisection_add(Bisection *b, PassEntry pass) {
  PUSH(b->arena, b->snapshots, (Snapshot){pass, .judgement = NEW(b->arena, Judgement, 1)});
  return &LAST(b->snapshots);
}

void bisection_note(Bisection *b, const char *format, ...) {
  Text note = {.arena = b->arena};
  va_list arguments;
  va_start(arguments, format);
  text_vformat(&note, format, arguments);
  va_end(arguments);
  PUSH(b->arena, b->notes, note.at);
}

static Bisection *create(Arena *arena, const JudgeOptions *options, const char *name) {
  Bisection *b = NEW(arena, Bisection, 1);
  *b = (Bisection){arena, options, name, .reference = {.input_set = options->input_set}};
  return b;
}

Bisection *bisection_create(Arena *arena, const JudgeOptions *options, const char *name, Op input,
                            PassList passes) {
  Bisection *b = create(arena, options, name);
  Snapshot *first = bisection_add(b, (PassEntry){""});
  first->text = module_text(arena, input);
  first->shown = without_locations(arena, first->text);
  first->stage = module_stage(input);
  FOR_EACH (pass, passes) bisection_add(b, *pass);
  return b;
}

Bisection *bisection_create_foreign(Arena *arena, const JudgeOptions *options, const char *name) {
  Bisection *b = create(arena, options, name);
  b->is_foreign = true;
  return b;
}

PassList bisection_passes(const Bisection *b, int last) {
  PassList passes = {0};
  for (int i = 1; i <= last; i++) PUSH(b->arena, passes, b->snapshots.at[i].pass);
  return passes;
}

static bool is_bad(const Snapshot *snapshot) {
  return verdict_is_bad(snapshot->judgement->verdict);
}

// In order

static bool check_test(Bisection *b) {
  Snapshot *input = &b->snapshots.at[0];
  input->judgement = trial_by_test(b, input);
  if (is_bad(input))
    b->has_failed = !fail(&b->error, "--test must exit with 0 on the input, but %s\n%s",
                          input->judgement->fault.message, input->judgement->output);
  return !b->has_failed;
}

static void judge_change(Bisection *b, Snapshot *snapshot) {
  if (b->options->test) snapshot->judgement = trial_by_test(b, snapshot);
  else if (b->options->device == DEVICE_REF && snapshot->stage != STAGE_LLVM)
    snapshot->judgement = trial_on_device(b, snapshot, DEVICE_REF);
}

// Gives the last snapshot that has a valid module.
static int run_passes(Bisection *b) {
  for (int i = 1; i < b->snapshots.count; i++) {
    Snapshot *snapshot = &b->snapshots.at[i];
    trial_of_pass(b, snapshot[-1].text, snapshot);
    if (b->has_failed) return i - 1;
    if (!is_bad(snapshot) && !strcmp(snapshot->shown, snapshot[-1].shown))
      snapshot->judgement->verdict = VERDICT_UNCHANGED;
    else if (!is_bad(snapshot)) judge_change(b, snapshot);
    if (is_bad(snapshot)) b->culprit = i;
    if (b->culprit || b->has_failed) return i - 1;
  }
  return b->snapshots.count - 1;
}

// Back from the end

// A skipped trial leaves what ref has found.
static bool fails_lowered(Bisection *b, int index) {
  Snapshot *snapshot = &b->snapshots.at[index];
  Judgement *judgement = trial_on_device(b, snapshot, ptx_device(b->options));
  if (judgement->verdict != VERDICT_SKIPPED || snapshot->judgement->verdict != VERDICT_GOOD)
    snapshot->judgement = judgement;
  else
    bisection_note(b, "the PTX after --%s was not judged: %s", snapshot->pass.flag,
                   judgement->fault.message);
  return is_bad(snapshot);
}

// Even the input fails once it is lowered.
static void blame_lowering(Bisection *b) {
  Judgement *judgement = b->snapshots.at[0].judgement;
  b->snapshots.at[0].judgement = NEW(b->arena, Judgement, 1);
  b->culprit = 0;
  for (int i = 1; i < b->snapshots.count && !b->culprit; i++) {
    Snapshot *snapshot = &b->snapshots.at[i];
    if (snapshot->text && snapshot->stage == STAGE_LLVM) b->culprit = i;
    else if (is_bad(snapshot)) snapshot->judgement = NEW(b->arena, Judgement, 1);
  }
  if (!b->culprit) {
    b->culprit = b->snapshots.count;
    bisection_add(b, (PassEntry){convert_to_llvm_pass.flag});
  }
  if (!is_bad(&b->snapshots.at[b->culprit])) b->snapshots.at[b->culprit].judgement = judgement;
  bisection_note(b, "the input fails too when it is lowered with no optimization");
}

// Steps back ever further, since early modules are the slowest to lower, and then halves.
static void search_lowered(Bisection *b, int last) {
  VEC(int) changes = {0};
  for (int i = 0; i <= last; i++)
    if (b->snapshots.at[i].judgement->verdict != VERDICT_UNCHANGED) PUSH(b->arena, changes, i);
  int bad = changes.count - 1;
  if (!changes.count || !fails_lowered(b, changes.at[bad])) return;
  int good = -1;
  for (int stride = 1; bad - good > 1 && !b->has_failed; stride *= 2) {
    int middle = good < 0 ? MAX(bad - stride, 0) : (good + bad) / 2;
    *(fails_lowered(b, changes.at[middle]) ? &bad : &good) = middle;
  }
  b->culprit = changes.at[bad];
  if (b->culprit == 0) blame_lowering(b);
  else if (b->options->device == DEVICE_REF && b->snapshots.at[b->culprit].stage != STAGE_LLVM)
    bisection_note(
        b,
        "only its PTX fails: the pass broke what ref cannot see, such as a barrier or a hint, or "
        "else convert-to-llvm mishandles what it made");
}

static bool wants_lowering(const Bisection *b, const Snapshot *last) {
  const JudgeOptions *options = b->options;
  if (options->test) return false;
  if (options->device != DEVICE_REF) return true;
  // Passes that have made LLVM have not been judged yet.
  return last->stage == STAGE_LLVM || (!b->culprit && last->stage == STAGE_TTGIR);
}

// Leaves the snapshots from `first` on as they were before any trial.
static void forget_trials(Bisection *b, int first) {
  for (int i = first; i < b->snapshots.count; i++)
    b->snapshots.at[i] =
        (Snapshot){b->snapshots.at[i].pass, .judgement = NEW(b->arena, Judgement, 1)};
}

bool bisection_find_pass(Bisection *b) {
  if (b->options->test ? !check_test(b) : !check_gpu(b)) return false;
  do {
    forget_trials(b, 1);
    int last = run_passes(b);
    if (!b->has_failed && wants_lowering(b, &b->snapshots.at[last])) search_lowered(b, last);
  } while (bisection_vary_inputs(b));
  if (b->culprit) forget_trials(b, b->culprit + 1);
  return !b->has_failed;
}

// What was not judged

static bool may_store(const char *module) {
  static const char *const WORDS[] = {
      "store", "atomic", "_scatter", "descriptor_reduce", "tma_reduce", "local_to_global"};
  for (int i = 0; i < COUNT_OF(WORDS); i++)
    if (strstr(module, WORDS[i])) return true;
  return false;
}

bool bisection_saw_no_store(const Bisection *b) {
  return b->reference.has_answer && b->compared == 0 && may_store(b->reference.text);
}

// A run that stores nothing shows little, and may owe that to our choice of inputs. One that the
// user chose in full may be meant to show that a mask holds.
static bool has_shown_nothing(const Bisection *b) {
  return bisection_saw_no_store(b) && !b->reference.is_users_launch;
}

bool bisection_leaves_unjudged(const Bisection *b, int index) {
  if (b->culprit || b->snapshots.at[index].judgement->verdict == VERDICT_UNCHANGED) return false;
  if (index <= b->reference.snapshot || has_shown_nothing(b)) return true;
  for (int i = index; i < b->snapshots.count; i++)
    if (b->snapshots.at[i].judgement->verdict == VERDICT_GOOD) return false;
  return true;
}

int bisection_unjudged_count(const Bisection *b) {
  int count = 0;
  for (int i = 1; i < b->snapshots.count; i++) count += bisection_leaves_unjudged(b, i);
  return count;
}

Conclusion bisection_conclusion(const Bisection *b) {
  if (b->culprit) return CONCLUSION_BAD;
  return bisection_unjudged_count(b) ? CONCLUSION_UNJUDGED : CONCLUSION_GOOD;
}

bool bisection_outweighs(const Bisection *b, const Bisection *earlier) {
  return b->culprit || b->has_failed || !earlier ||
         bisection_conclusion(earlier) == CONCLUSION_GOOD;
}

// Rewrites

static Snapshot with_rewrite_limit(Bisection *b, int limit, const Snapshot *good,
                                   const Snapshot *bad) {
  const Snapshot *culprit = &b->snapshots.at[b->culprit];
  Snapshot trial = {culprit->pass};
  trial.pass.is_limited = true;
  trial.pass.rewrite_limit = limit;
  trial_of_pass(b, culprit[-1].text, &trial);
  if (b->has_failed || is_bad(&trial) || !strcmp(trial.shown, good->shown)) return trial;
  if (bad->shown && !strcmp(trial.shown, bad->shown)) trial.judgement = bad->judgement;
  else if (b->options->test) trial.judgement = trial_by_test(b, &trial);
  else if (culprit->judgement->was_run)
    trial.judgement = trial_on_device(b, &trial, culprit->judgement->device);
  return trial;
}

// A pass that hangs does so in the last rewrite that it began, and more trials would only wait.
static bool hangs_in_pass(const Snapshot *snapshot) {
  return snapshot->judgement->verdict == VERDICT_HANG && !snapshot->text;
}

bool bisection_find_rewrite(Bisection *b) {
  Snapshot bad = b->snapshots.at[b->culprit];
  int count = bad.last_rewrite.number;
  if (!b->culprit || count == 0) return true;
  Snapshot good = b->snapshots.at[b->culprit - 1];
  int good_limit = hangs_in_pass(&bad) ? count - 1 : -1;
  for (int bad_limit = count; bad_limit - good_limit > 1 && !b->has_failed;) {
    int limit = good_limit + (bad_limit - good_limit) / 2;
    Snapshot trial = with_rewrite_limit(b, limit, &good, &bad);
    *(is_bad(&trial) ? &bad : &good) = trial;
    *(is_bad(&trial) ? &bad_limit : &good_limit) = limit;
  }
  if (!b->snapshots.at[b->culprit].text) count = 0;
  if (good_limit >= 0) b->narrowing = (Narrowing){bad.last_rewrite, count, good.shown, bad};
  return !b->has_failed;
}
