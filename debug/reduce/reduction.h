// Shrinks a module and its passes for as long as they fail in the same way.
#pragma once

#include "debug/bisection.h"

typedef struct Reduction {
  Arena *arena;
  JudgeOptions options; // Loses its inputs if generated ones show the failure too.
  Op module;            // The smallest so far, which the reduction owns.
  PassList passes;
  const char *culprit; // The last pass, or one of Triton's. Null when the options' test judges.
  const Judgement *failure; // Of that pass.
  const Judgement *symptom; // Of all of Triton's passes together, up to `last_stage`.
  Stage last_stage;
  bool reads_every_log; // The symptom alone has led to another of Triton's passes.
  int trials;
  // Hears of each smaller module, and stops the reduction by returning false.
  bool (*on_progress)(const struct Reduction *reduction, const char *edit, void *data);
  void *data;
  bool is_stopped;
} Reduction;

// Both copy the module. The bisection has found a failure, and must outlive the reduction.
Reduction reduction_of_failure(const Bisection *bisection, Op module);
Reduction reduction_of_test(Arena *arena, const JudgeOptions *options, Op module, PassList passes);

// Whether the failure is there to begin with. Also learns how long a test may take.
bool reduction_start(Reduction *reduction);
// Until no edit helps, or the process is interrupted.
void reduction_run(Reduction *reduction);
void reduction_free(Reduction *reduction);

// With the module itself.
int count_ops(Op module);

// The module as a lit test, which fails until the fault is mended. `settings` are flags, as from
// compilation_settings_flags.
const char *reduction_test(Arena *arena, const Reduction *reduction, const char *settings);
