// Bisects another compiler's run, from the log that Triton prints under MLIR_ENABLE_DUMP=1.
#pragma once

#include "debug/bisection.h"

typedef struct LogRequest {
  const char *log, *ptx, *metadata; // Paths; the last two may be null.
  const char *kernel;               // Which of the log's; may be null.
} LogRequest;

// Of a log with several compilations: the first that is bad, or else the last. Never null; the
// search may have failed.
Bisection *bisect_dump_log(Arena *arena, const JudgeOptions *options, const LogRequest *request);
