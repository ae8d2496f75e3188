// What libFuzzer calls, and what the fuzzers share. A fuzzer passes as long as nothing crashes,
// hangs or trips a sanitizer: refusing an input is fine.
#pragma once

#include "exec/launch/inputs.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

// Each fuzzer says how many mutations in a hundred change bytes rather than whole words or lines.
extern const unsigned BYTE_MUTATIONS;

// One short program on generated inputs. The caller destroys the launch's memory.
static inline bool launch_briefly(Arena *arena, const Signature *signature, Launch *launch) {
  enum { STEPS = 3000 };
  const uint32_t grid[] = {1, 1, 1};
  Inputs inputs;
  Error error;
  launch->memory = memory_create();
  launch->step_limit = STEPS;
  launch->threads = 1;
  return bind_inputs(arena, &(InputRequest){.grid = grid}, signature, launch, &inputs, &error);
}
