// The part of the command line that tt-bisect and tt-reduce share: which passes, and who judges.
#pragma once

#include "debug/bisection.h"
#include "tools/common/input_flags.h"

typedef struct JudgeRequest {
  JudgeOptions options;
  const char *input, *device, *timeout, *pipeline, *python;
  bool uses_triton;
  InputFlags given;
  Strings pass_flags;
  PassList passes; // Empty for the standard pipeline.
  PassFilter filter;
} JudgeRequest;

// No pass was found bad, but some could not be judged.
enum { STATUS_UNJUDGED = 3 };

int status_of(Conclusion conclusion);

// Under this flag alone, tt-bisect is the worker that does another tool's trials.
#define WORKER_FLAG "--trial-worker"
WorkerProcess *create_worker(Arena *arena);

// Any flag that the line does not know becomes a pass.
void judge_add_flags(CommandLine *line, JudgeRequest *request);
// False for a usage error.
bool judge_check_request(Arena *arena, JudgeRequest *request, Error *error);
// For --timeout, which may be null.
bool parse_timeout(const char *text, double *seconds, Error *error);

// Reads the input, and completes the request's passes and counts from it. Null after printing why.
Compilation *judge_open_input(Arena *arena, JudgeRequest *request);
// Keeps outputs off the input, the launch's files and the plugins.
void judge_protect_inputs(const JudgeRequest *request, Outputs *outputs);
// Bisects the passes of the request, or Triton's. Never null; the search may have failed.
Bisection *judge_bisect(Arena *arena, const JudgeRequest *request, Compilation *input);
// Ends the processes that trials have started.
void judge_finish(const JudgeRequest *request);
