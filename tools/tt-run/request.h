// tt-run's command line.
#pragma once

#include "compiler/compile.h"
#include "debug/device.h"
#include "tools/common/input_flags.h"

typedef struct {
  const char *input, *metadata_file, *out;
  bool input_is_ptx;
  Device device;
  InputFlags given;
  InputRequest inputs; // Without the launch file, which is read later.
  int64_t max_steps;
  int threads;
  CompileOptions options;
} RunRequest;

extern const char RUN_TOOL[];

// False when the tool should end with `*status`, having printed why.
bool parse_run_request(Arena *arena, int argc, char **argv, RunRequest *request, int *status);
