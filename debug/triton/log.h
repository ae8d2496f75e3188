// Bisects Triton's own passes, from the log that it prints under MLIR_ENABLE_DUMP=1.
#pragma once

#include "debug/bisection.h"

typedef struct Log {
  const char *name, *text;
  Ptx ptx;                // What became of one compilation; its text may be null.
  const char *ptx_kernel; // The name of its entry; null if it may be any.
  bool ends_in_failure;   // Triton is known to have failed, whatever the text says.
} Log;

typedef struct LogRequest {
  const char *log, *ptx, *metadata; // Paths; the last two may be null.
} LogRequest;

bool read_log_files(Arena *arena, const LogRequest *request, Log *log, Error *error);

// Judges each compilation, up to the first bad one. Never null; the search may have failed.
Bisection *bisect_log(Arena *arena, const JudgeOptions *options, const Log *log);
