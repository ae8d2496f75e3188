// Runs a kernel from a file: reads it, gives it inputs, takes it to the stage that the device runs,
// and runs it there.
#pragma once

#include "compiler/compile.h"
#include "debug/device.h"
#include "exec/launch/inputs.h"

typedef struct RunRequest {
  const char *input;    // A path.
  const char *metadata; // Of PTX; null for the .json beside it.
  bool input_is_ptx;
  bool is_strict; // Asks for every fence that the ISA does.
  Device device;
  InputRequest inputs;
  int64_t max_steps;
  int threads;
  CompileOptions options;
  FILE *output; // For what the kernel prints.
} RunRequest;

// After a failure, either `fault` or `error` says why, or else the options' handler has heard.
typedef struct Run {
  Arena *arena;
  const RunRequest *request;
  Compilation *compilation; // Null for PTX.
  const char *ptx, *metadata_path;
  const Target *target;
  Signature signature;
  Launch launch;
  Inputs inputs;
  Error error;
  Fault fault;
} Run;

// Reads the kernel and makes its inputs. The run must be closed even if this fails.
bool run_open(Arena *arena, const RunRequest *request, Run *run);
// Keeps outputs off every file that the run has read.
void run_protect_inputs(const Run *run, Outputs *outputs);
bool run_on_device(Run *run);
void run_close(Run *run);
