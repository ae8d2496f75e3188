// A finished bisection, in words.
#pragma once

#include "debug/bisection.h"
#include "debug/diff.h"

// "wrong answer in ref"
const char *verdict_text(Arena *arena, const Judgement *judgement);
// "rewrite 2 of 5, on tt.dot at kernel.py:12:7"; null if the pass was not narrowed.
const char *rewrite_text(const Bisection *bisection);
// The message, and the words of the first error that was printed.
const char *reason_for_skipping(Arena *arena, const Judgement *judgement);
// What a pass changed; empty for a lowering, which changes every line.
Diff snapshot_diff(const Bisection *bisection, int index);
// What the guilty rewrite changed, or else the guilty pass.
Diff culprit_diff(const Bisection *bisection);
// The notes, and how much could not be judged.
Strings bisection_caveats(const Bisection *bisection);
// "first bad pass: FLAG", "no bad pass" or "no verdict: ..."
const char *conclusion_text(const Bisection *bisection);

// A command that runs `passes` on `file` and ends with an error while the culprit's fault is there.
// `settings` are flags, as from compilation_settings_flags.
const char *reproducer_command(Arena *arena, const JudgeOptions *options, const char *file,
                               const char *settings, PassList passes, const Judgement *failure);
// The same for the bisection's own input, up to the rewrite that it found.
const char *finding_command(const Bisection *bisection, const char *settings);

// A line for each pass; the failure, its rewrite and its diff; the caveats; and the conclusion.
const char *full_report(const Bisection *bisection, const char *command);
// Without the passes. Empty if all is good and there is no caveat.
const char *short_report(const Bisection *bisection);
