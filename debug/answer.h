// The right answer: what the input module leaves in memory, and how far each element may differ.
#pragma once

#include "compiler/compile.h"
#include "debug/judgement.h"
#include "exec/launch/inputs.h"
#include "exec/ref/tracking.h"

typedef struct AnswerRequest {
  const char *name, *text; // The module.
  InputRequest inputs;     // Those that it leaves out are generated.
  int input_set;           // Which generated ones: 0 for tt-run's own, else varied.
  const CompileOptions *options;
  bool programs_race;
  uint64_t step_limit;
} AnswerRequest;

typedef struct Answer {
  Arena *arena;
  Compilation *compilation;
  InputRequest request;
  Signature signature;
  Launch launch;
  Inputs inputs;
  ForeignCode foreign;
  Tracking *tracking;
  Fault fault; // Of kind FAULT_NONE if there is an answer.
} Answer;

// Runs the module in ref. Never null; free it before the arena.
Answer *answer_find(Arena *arena, const AnswerRequest *request);
void answer_free(Answer *answer);

// The same launch in memory of its own, with the buffers as they were before the run. The caller
// destroys the memory.
bool answer_new_launch(const Answer *answer, Launch *launch, Fault *fault);

// Judges the memory of such a launch after another run.
void answer_compare(const Answer *answer, const Memory *memory, Judgement *judgement);
