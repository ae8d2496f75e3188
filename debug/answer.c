#include "debug/answer.h"

#include "debug/foreign.h"

static bool bind(Arena *arena, const Answer *answer, Launch *launch, Inputs *inputs, Fault *fault) {
  Error error;
  launch->memory = memory_create();
  return bind_inputs(arena, &answer->request, &answer->signature, launch, inputs, &error) ||
         fault_set(fault, FAULT_INVALID, "%s", error.message);
}

static bool run_input(Arena *arena, Answer *answer) {
  Fault *fault = &answer->fault;
  if (!answer->compilation) return fault_set(fault, FAULT_UNSUPPORTED, "it cannot be read");
  Op kernel = ref_find_kernel(compilation_module(answer->compilation));
  if (!exists(kernel)) return fault_set(fault, FAULT_UNSUPPORTED, "it has no public tt.func");
  return ref_signature(arena, kernel, &answer->signature, fault) &&
         bind(arena, answer, &answer->launch, &answer->inputs, fault) &&
         ref_run_tracking(kernel, &answer->launch, &answer->foreign, answer->tracking, fault);
}

Answer *answer_find(Arena *arena, const AnswerRequest *request, const CompileOptions *options) {
  Answer *answer = NEW(arena, Answer, 1);
  *answer = (Answer){.compilation = snapshot_open(request->text, options),
                     .request = request->inputs,
                     .launch = {.step_limit = request->step_limit},
                     .foreign = foreign_code_create(arena, options),
                     .tracking = tracking_create(arena, request->programs_race)};
  run_input(arena, answer);
  return answer;
}

void answer_free(Answer *answer) {
  if (!answer) return;
  foreign_code_destroy(&answer->foreign);
  memory_destroy(answer->launch.memory);
  compilation_close(answer->compilation);
}

// A GPU's buffers cannot grow, so generated ones start as large as the first run made them.
bool answer_new_launch(Arena *arena, const Answer *answer, Launch *launch, Fault *fault) {
  Inputs inputs;
  *launch = (Launch){.step_limit = answer->launch.step_limit};
  if (!bind(arena, answer, launch, &inputs, fault)) return false;
  for (int i = 0; i < inputs.buffers.count; i++)
    FOR_RUNS (run, answer->inputs.buffers.at[i].buffer)
      buffer_bytes(inputs.buffers.at[i].buffer, run.begin, (uint64_t)(run.end - run.begin));
  return true;
}
