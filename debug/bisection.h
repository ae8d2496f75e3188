// Finds the first pass that goes wrong. Every pass, and every run of what it made, is a trial in a
// worker process; between trials a module is text.
#pragma once

#include "debug/worker/client.h"

typedef struct TritonProcess TritonProcess;

#define DEFAULT_PASS_TIMEOUT 10.0

typedef struct JudgeOptions {
  CompileOptions compile;
  const char *kernel;   // The one to judge; null for all.
  InputRequest inputs;  // Those that it leaves out are generated.
  int input_set;        // Which generated ones to use; see input_sets.h.
  bool keeps_input_set; // Otherwise the search goes on to later sets.
  // With ref, each change is run in ref and the last also in sim. With another, only on that.
  Device device;
  const char *test;    // A shell command that judges in place of any device.
  double timeout;      // Seconds for one pass.
  double test_timeout; // Seconds for the test, or for Triton with no log; 0 is the default.
  uint64_t step_limit; // For the input; 0 is the default.
  WorkerProcess *worker;
  TritonProcess *triton; // If set, the passes are those of Triton's own compiler.
} JudgeOptions;

// PTX and its metadata, which `name` stands for in faults.
typedef struct Ptx {
  const char *name, *text, *metadata;
} Ptx;

// A pass, and the module that it left.
typedef struct Snapshot {
  PassEntry pass;    // Of the input, empty.
  const char *text;  // With locations; null if the pass left nothing.
  const char *shown; // Without.
  Stage stage;
  Rewrite last_rewrite;
  Judgement *judgement;
  Strictness strictness;
  const char *before_lowering; // For Triton's LLVM dialect, the TTGIR that it was made of.
} Snapshot;

// The single rewrite that makes a pass bad.
typedef struct Narrowing {
  Rewrite rewrite;    // Of number 0 if there is none to name.
  int rewrite_count;  // 0 if the pass never came to its end.
  const char *before; // The module, shown, without it.
  Snapshot after;
} Narrowing;

// The run that all others are held to.
typedef struct Reference {
  const char *text; // Its module; null until one is run.
  int snapshot;     // That module's index.
  int input_set;
  bool has_answer;
  uint64_t steps; // That its longest program took.
  // As in its Outcome.
  uint64_t bounds;
  bool is_users_launch;
} Reference;

typedef struct Bisection {
  Arena *arena;
  const JudgeOptions *options;
  const char *name;        // Of the input.
  const char *kernel;      // If one was chosen from it; see kernels.h.
  VEC(Snapshot) snapshots; // The input, and then one for each pass.
  bool is_foreign;         // The snapshots are another compiler's, which we may fail to read.
  int culprit;             // The first bad snapshot; 0 if there is none.
  Narrowing narrowing;
  Strings notes;
  Reference reference;
  const char *last_good_module; // In ref; other inputs are tried on this and on the PTX.
  Ptx last_good_ptx;
  int64_t compared; // The elements that have an answer, over all the inputs that were tried.
  bool has_failed;  // The search itself, for the reason in `error`.
  Error error;
} Bisection;

// `input` is printed, not kept.
Bisection *bisection_create(Arena *arena, const JudgeOptions *options, const char *name, Op input,
                            PassList passes);
// With no snapshots yet, for a caller that brings them and judges them itself.
Bisection *bisection_create_foreign(Arena *arena, const JudgeOptions *options, const char *name);
// Valid until the next is added.
Snapshot *bisection_add(Bisection *bisection, PassEntry pass);
void bisection_note(Bisection *bisection, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// Each is false if the search itself failed.
bool bisection_find_pass(Bisection *bisection);
bool bisection_find_rewrite(Bisection *bisection);

// The passes up to and with the snapshot's.
PassList bisection_passes(const Bisection *bisection, int last);

typedef enum Conclusion { CONCLUSION_GOOD, CONCLUSION_BAD, CONCLUSION_UNJUDGED } Conclusion;

// Whether the pass may have changed the module, and neither its result nor any later one was held
// to the input's answer.
bool bisection_leaves_unjudged(const Bisection *bisection, int index);
// Whether the kernel could store, but did not on any input that was tried.
bool bisection_saw_no_store(const Bisection *bisection);
int bisection_unjudged_count(const Bisection *bisection);
Conclusion bisection_conclusion(const Bisection *bisection);
// Of several searches in a row, the one to show is the first that is bad, or else the first that is
// not wholly judged, or else the last. `earlier` is the choice so far, or null.
bool bisection_outweighs(const Bisection *bisection, const Bisection *earlier);
