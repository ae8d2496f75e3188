#include "debug/report.h"

#include "debug/triton/compiler.h"
#include "utils/bits.h"
#include "utils/text.h"

#include <inttypes.h>

enum { MAX_DIFF_ROWS = 60 };

const char *verdict_text(Arena *arena, const Judgement *judgement) {
  const char *name = verdict_name(judgement->verdict);
  if (!judgement->was_run) return name;
  return arena_format(arena, "%s in %s", name, device_name(judgement->device));
}

const char *rewrite_text(const Bisection *b) {
  const Rewrite *rewrite = &b->narrowing.rewrite;
  if (!rewrite->number) return NULL;
  Text text = {.arena = b->arena};
  text_format(&text, "rewrite %d", rewrite->number);
  if (b->narrowing.rewrite_count) text_format(&text, " of %d", b->narrowing.rewrite_count);
  text_format(&text, ", on %s", rewrite->op);
  if (rewrite->file[0])
    text_format(&text, " at %s:%d:%d", rewrite->file, rewrite->line, rewrite->column);
  if (rewrite->pattern[0]) text_format(&text, ", by the pattern %s", rewrite->pattern);
  return text.at;
}

Diff snapshot_diff(const Bisection *b, int index) {
  const Snapshot *after = &b->snapshots.at[index];
  const Snapshot *before = index ? after - 1 : after;
  bool lowers = after->stage == STAGE_LLVM &&
                (before->stage != STAGE_LLVM || (b->is_foreign && index != b->culprit));
  if (lowers || !before->shown || !after->shown) return (Diff){0};
  return diff_modules(b->arena, before->shown, after->shown);
}

Diff culprit_diff(const Bisection *b) {
  const Narrowing *narrowing = &b->narrowing;
  if (!narrowing->rewrite.number) return snapshot_diff(b, b->culprit);
  if (!narrowing->after.shown) return (Diff){0};
  return diff_modules(b->arena, narrowing->before, narrowing->after.shown);
}

static const char *reason_unjudged(const Bisection *b, const Judgement *judgement) {
  if (judgement->verdict == VERDICT_SKIPPED) return reason_for_skipping(b->arena, judgement);
  if (judgement->verdict != VERDICT_GOOD) return "it is judged only by a later stage";
  return gives_arguments(&b->options->inputs) || b->options->inputs.grid
             ? "the kernel stores nothing on these inputs, so give more or other --arg and --grid"
             : "the kernel stores nothing on generated inputs, so give --launch or --arg";
}

// One note for each run of passes with the same reason.
static void note_unjudged(const Bisection *b, Strings *caveats) {
  const char *last_reason = "";
  Text passes = {.arena = b->arena};
  for (int i = 1; i < b->snapshots.count; i++) {
    if (!bisection_leaves_unjudged(b, i)) continue;
    const char *reason = reason_unjudged(b, b->snapshots.at[i].judgement);
    if (strcmp(reason, last_reason) != 0) passes = (Text){.arena = b->arena};
    else caveats->count--;
    text_format(&passes, "%s%s", passes.length ? ", " : "", b->snapshots.at[i].pass.flag);
    PUSH(b->arena, *caveats, arena_format(b->arena, "not judged: %s (%s)", passes.at, reason));
    last_reason = reason;
  }
}

Strings bisection_caveats(const Bisection *b) {
  Arena *arena = b->arena;
  Strings caveats = {0};
  FOR_EACH (note, b->notes) PUSH(arena, caveats, *note);
  Text suspects = {.arena = arena};
  const Judgement *last_run = NULL;
  for (int i = 1; i < (b->culprit ? b->culprit : b->snapshots.count); i++) {
    const Snapshot *snapshot = &b->snapshots.at[i];
    Verdict verdict = snapshot->judgement->verdict;
    if (snapshot->judgement->was_run) last_run = snapshot->judgement;
    if (verdict == VERDICT_GOOD) suspects.length = 0;
    if (verdict != VERDICT_SKIPPED) continue;
    text_format(&suspects, "%s%s", suspects.length ? ", " : "", snapshot->pass.flag);
  }
  const Judgement *failure = b->snapshots.at[b->culprit].judgement;
  if (b->culprit && suspects.length &&
      (failure->was_run || failure->verdict == VERDICT_TEST_FAILED))
    PUSH(arena, caveats,
         arena_format(arena, "the fault may also lie in what was skipped before it: %s",
                      suspects.at));
  note_unjudged(b, &caveats);
  if (bisection_conclusion(b) == CONCLUSION_GOOD && last_run && bisection_saw_no_store(b))
    PUSH(arena, caveats, "the kernel stores nothing on the given inputs, so no value was compared");
  if (!b->culprit && last_run && last_run->undefined)
    PUSH(arena, caveats,
         arena_format(arena,
                      "%" PRId64 " of %" PRId64 " stored elements are undefined, and were "
                      "not compared",
                      last_run->undefined, last_run->undefined + last_run->compared));
  return caveats;
}

const char *conclusion_text(const Bisection *b) {
  int unjudged = bisection_unjudged_count(b);
  if (unjudged)
    return arena_format(b->arena, "no verdict: %d of %d passes were not judged", unjudged,
                        b->snapshots.count - 1);
  if (!b->culprit) return "no bad pass";
  return arena_format(b->arena, "first bad pass: %s", b->snapshots.at[b->culprit].pass.flag);
}

// The kernel, and its inputs.
static const char *launch_choice(Arena *arena, const JudgeOptions *options) {
  const char *inputs = request_flags(arena, &options->inputs);
  if (!options->kernel) return inputs;
  return arena_format(arena, " --kernel=%s%s", shell_quote(arena, options->kernel), inputs);
}

static const char *timeout_flag(Arena *arena, const JudgeOptions *options) {
  if (options->timeout == DEFAULT_PASS_TIMEOUT) return "";
  return arena_format(arena, " --timeout=%g", options->timeout);
}

// tt-opt judges only as tt-bisect does by default.
const char *reproducer_command(Arena *arena, const JudgeOptions *options, const char *file,
                               const char *settings, PassList passes, const Judgement *failure) {
  const char *code_flags = compile_code_flags(arena, options->compile);
  if (options->triton)
    return arena_format(arena, "tt-bisect %s --triton %s%s%s%s%s", file, settings,
                        triton_process_flags(arena, options), code_flags,
                        timeout_flag(arena, options), launch_choice(arena, options));
  bool needs_bisect = *code_flags || failure->verdict == VERDICT_TEST_FAILED ||
                      (failure->was_run && options->device != DEVICE_REF);
  // Rewrites were counted with the chosen kernel first.
  bool needs_launch = failure->was_run || options->kernel;
  Text command = {.arena = arena};
  text_format(&command, "%s %s %s%s %s", needs_bisect ? "tt-bisect" : "tt-opt", file, settings,
              code_flags, pass_list_flags(arena, passes));
  if (failure->verdict == VERDICT_TEST_FAILED)
    text_format(&command, " --test %s", shell_quote(arena, options->test));
  else if (needs_bisect && options->device != DEVICE_REF)
    text_format(&command, " --device=%s", device_name(options->device));
  else if (!needs_bisect && (needs_launch || failure->verdict == VERDICT_HANG))
    text_format(&command, " --check-passes");
  if (failure->verdict == VERDICT_HANG) text_format(&command, "%s", timeout_flag(arena, options));
  if (needs_launch) text_format(&command, "%s", launch_choice(arena, options));
  return command.at;
}

const char *reason_for_skipping(Arena *arena, const Judgement *judgement) {
  const char *error = strstr(judgement->output, "error: ");
  if (!error) return judgement->fault.message;
  error += strlen("error: ");
  return arena_format(arena, "%s: %.*s", judgement->fault.message, (int)strcspn(error, "\n"),
                      error);
}

static void append_verdicts(const Bisection *b, Text *text) {
  int last = b->culprit ? b->culprit : b->snapshots.count - 1;
  int width = 0;
  for (int i = 1; i <= last; i++) width = MAX(width, (int)strlen(b->snapshots.at[i].pass.flag));
  for (int i = 1; i <= last; i++) {
    const Judgement *judgement = b->snapshots.at[i].judgement;
    text_format(text, "%3d  %-*s  %s", i, width, b->snapshots.at[i].pass.flag,
                verdict_text(b->arena, judgement));
    if (judgement->verdict == VERDICT_SKIPPED)
      text_format(text, ": %s", reason_for_skipping(b->arena, judgement));
    text_format(text, "\n");
  }
}

static void append_failure(const Bisection *b, Text *text) {
  const Snapshot *culprit = &b->snapshots.at[b->culprit];
  const Judgement *judgement = culprit->judgement;
  text_format(text, "--%s: %s\n", culprit->pass.flag, verdict_text(b->arena, judgement));
  size_t length = strlen(judgement->output);
  text_format(text, "%s%s", judgement->output,
              length && judgement->output[length - 1] != '\n' ? "\n" : "");
  fault_describe(&judgement->fault, text);
  const char *rewrite = rewrite_text(b);
  const char *diff = diff_text(b->arena, culprit_diff(b), MAX_DIFF_ROWS);
  if (rewrite) text_format(text, "\nIt goes wrong in %s%s\n", rewrite, *diff ? ":" : ".");
  else if (*diff) text_format(text, "\nThe pass changed:\n");
  text_format(text, "%s", diff);
}

static void append_caveats(const Bisection *b, Text *text) {
  Strings caveats = bisection_caveats(b);
  FOR_EACH (caveat, caveats) text_format(text, "note: %s\n", *caveat);
}

const char *full_report(const Bisection *b, const char *command) {
  Text text = {.arena = b->arena};
  append_verdicts(b, &text);
  text_format(&text, "\n");
  if (b->culprit) {
    append_failure(b, &text);
    text_format(&text, "\nTo reproduce:\n  %s\n\n", command);
  }
  append_caveats(b, &text);
  text_format(&text, "%s\n", conclusion_text(b));
  return text.at;
}

const char *short_report(const Bisection *b) {
  Text text = {.arena = b->arena};
  if (b->culprit) append_failure(b, &text);
  append_caveats(b, &text);
  if (bisection_conclusion(b) != CONCLUSION_GOOD) text_format(&text, "%s\n", conclusion_text(b));
  return text_string(&text);
}

const char *finding_command(const Bisection *b, const char *settings) {
  PassList passes = bisection_passes(b, b->culprit);
  const Judgement *failure = b->snapshots.at[b->culprit].judgement;
  if (b->narrowing.rewrite.number) {
    LAST(passes).is_limited = true;
    LAST(passes).rewrite_limit = b->narrowing.rewrite.number;
    failure = b->narrowing.after.judgement;
  }
  return reproducer_command(b->arena, b->options, shell_quote(b->arena, b->name), settings, passes,
                            failure);
}
