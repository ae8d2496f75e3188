// Shrinks a module and its passes for as long as they fail in the same way.
#pragma once

#include "tools/judge/bisection.h"

typedef struct Reduction {
  Arena *arena;
  JudgeOptions options; // Loses its launch if generated inputs show the failure too.
  Op module;            // The smallest so far, which the reduction owns.
  PassList passes;
  const char *culprit; // The pass's flag.
  const Judgement *failure;
  int trials;
  // Hears of each smaller module, and stops the reduction by returning false.
  bool (*on_progress)(const struct Reduction *reduction, const char *edit, void *data);
  void *data;
  bool is_stopped;
} Reduction;

// From a bisection that found a failure, which must outlive the reduction. Copies the module.
Reduction reduction_start(const Bisection *bisection, Op module);
// Until no edit helps, or the process is interrupted.
void reduction_run(Reduction *reduction);
void reduction_free(Reduction *reduction);

// With the module itself.
int count_ops(Op module);
