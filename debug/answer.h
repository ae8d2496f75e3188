// The right answer: what the input module leaves in memory, and how far each element may differ.
#pragma once

#include "debug/judgement.h"
#include "debug/snapshot_text.h"
#include "exec/launch/inputs.h"
#include "exec/ref/tracking.h"

typedef struct AnswerRequest {
  const char *text;    // The module.
  InputRequest inputs; // Those that it leaves out are generated.
  bool programs_race;
  uint64_t step_limit;
} AnswerRequest;

typedef struct Answer {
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
Answer *answer_find(Arena *arena, const AnswerRequest *request, const CompileOptions *options);
void answer_free(Answer *answer);

// The same launch in memory of its own, with the buffers as they were before the run. The caller
// destroys the memory.
bool answer_new_launch(Arena *arena, const Answer *answer, Launch *launch, Fault *fault);

// Judges the memory of such a launch after another run.
void answer_compare(const Answer *answer, const Memory *memory, Judgement *judgement);
// For such a run that was tracked: faults if it leaves open an element that the answer does not.
bool answer_check_order(const Answer *answer, const Memory *memory, const Tracking *tracking,
                        Fault *fault);

// What a module must get right by itself, because nothing after it will put that in.
typedef struct Strictness {
  bool has_fences;  // Between threads' writes to shared memory and asynchronous reads.
  bool keeps_order; // Of accesses to global memory, with barriers.
  FenceRule fence_rule;
  bool awaits_copies; // Before their buffers or the program end.
} Strictness;
