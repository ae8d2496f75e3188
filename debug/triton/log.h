// Bisects Triton's own passes, from the log that it prints under MLIR_ENABLE_DUMP=1.
#pragma once

#include "debug/bisection.h"

typedef struct Log {
  const char *name, *text;
  const char *kernel;   // Which of the log's; null for all.
  Ptx ptx;              // What became of the kernel; its text may be null.
  bool ends_in_failure; // Triton is known to have failed, whatever the text says.
} Log;

typedef struct LogRequest {
  const char *log, *ptx, *metadata; // Paths; the last two may be null.
  const char *kernel;
} LogRequest;

bool read_log_files(Arena *arena, const LogRequest *request, Log *log, Error *error);

// Of a log with several compilations: the first that is bad, or else the first that is not wholly
// judged, or else the last. Never null; the search may have failed.
Bisection *bisect_log(Arena *arena, const JudgeOptions *options, const Log *log);
