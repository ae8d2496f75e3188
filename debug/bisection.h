// Finds the first pass that goes wrong. Every pass, and every run of what it made, is a trial in a
// process of its own; between trials a module is text.
#pragma once

#include "debug/answer.h"

typedef struct JudgeOptions {
  CompileOptions compile;
  InputRequest inputs; // Those that it leaves out are generated.
  int input_set;       // Which generated ones to start with; see AnswerRequest.
  // With ref, each change is run in ref and the last also in sim. With another, only on that.
  Device device;
  const char *test;    // A shell command that judges in place of any device.
  double timeout;      // Seconds for one pass.
  double test_timeout; // Seconds for the test; 0 is the default.
  uint64_t step_limit; // For the input; 0 is the default.
} JudgeOptions;

// A pass, and the module that it left.
typedef struct Snapshot {
  PassEntry pass;    // Of the input, empty.
  const char *text;  // With locations; null if the pass left nothing.
  const char *shown; // Without.
  Stage stage;
  Rewrite last_rewrite;
  Judgement *judgement;
} Snapshot;

// The single rewrite that makes a pass bad.
typedef struct Narrowing {
  Rewrite rewrite;    // Of number 0 if there is none to name.
  int rewrite_count;  // 0 if the pass never came to its end.
  const char *before; // The module, shown, without it.
  Snapshot after;
} Narrowing;

typedef struct Bisection {
  Arena *arena;
  const JudgeOptions *options;
  const char *name;        // Of the input.
  VEC(Snapshot) snapshots; // The input, and then one for each pass.
  bool is_foreign;         // The snapshots are another compiler's, which we may fail to read.
  int culprit;             // The first bad snapshot; 0 if there is none.
  Narrowing narrowing;
  Strings notes;
  Answer *answer; // Null until a module is run.
  int input_set;  // The generated inputs that it is for.
  // The module that gave it, and the latest that ref was asked to compare with it.
  const char *first_in_ref, *last_in_ref;
  bool has_failed; // The search itself, for the reason in `error`.
  Error error;
} Bisection;

// `input` is printed, not kept.
Bisection *bisection_create(Arena *arena, const JudgeOptions *options, const char *name, Op input,
                            PassList passes);
// With no snapshots yet, for a caller that brings them and judges them itself.
Bisection *bisection_create_foreign(Arena *arena, const JudgeOptions *options, const char *name);
// Valid until the next is added.
Snapshot *bisection_add(Bisection *bisection, PassEntry pass);
void bisection_free(Bisection *bisection);

// Each is false if the search itself failed.
bool bisection_find_pass(Bisection *bisection);
bool bisection_find_rewrite(Bisection *bisection);

// For a search that found nothing on generated inputs: tries others on the last module that ref
// was given. If they show a fault they stay, with no answer yet, and the search should start again.
bool bisection_vary_inputs(Bisection *bisection);

// The passes up to and with the snapshot's.
PassList bisection_passes(const Bisection *bisection, int last);

// The module as text, with its locations.
const char *module_text(Arena *arena, Op module);
