// A process that does trials, any of which may crash or hang it. It starts with the first trial,
// and again after one that ends it.
#pragma once

#include "debug/worker/protocol.h"

typedef struct WorkerProcess WorkerProcess;

// Started with these arguments, the running program must call serve_trials.
WorkerProcess *worker_process_create(Arena *arena, const char *const *argv);
void worker_process_stop(WorkerProcess *worker);

// If the worker dies or runs out of time, the verdict says so of `what`, such as "the pass". Null
// if it cannot be started.
Outcome *worker_process_try(WorkerProcess *worker, Arena *arena, Trial trial, double seconds,
                            const char *what, Error *error);

// The worker's side: does the trials on standard input until that ends. False if it cannot reply.
bool serve_trials(void);
