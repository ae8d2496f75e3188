// One compilation of Triton's, as the snapshots of a bisection.
#pragma once

#include "debug/bisection.h"
#include "debug/triton/log_reader.h"

// What is known of a compilation's end, beside its dumps.
typedef enum Ending {
  ENDING_UNKNOWN,
  ENDING_OF_LOG, // Nothing was dumped after it.
  ENDING_FAILURE,
} Ending;

void add_log_stages(Bisection *bisection, Dumps dumps, Ending ending);

// The step from the LLVM dialect to PTX, which has no dump and no flag of its own.
extern const char LLVM_STEP[];
