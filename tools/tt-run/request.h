// tt-run's command line.
#pragma once

#include "tools/common/compile.h"
#include "tools/common/device.h"

typedef struct {
  const char *input, *launch_file, *metadata_file, *out;
  bool input_is_ptx;
  Device device;
  bool has_grid;
  uint32_t grid[3];
  Strings arguments;
  int64_t seed, max_steps;
  int threads;
  CompileOptions options;
} RunRequest;

extern const char RUN_TOOL[];

// False when the tool should end with `*status`, having printed why.
bool parse_run_request(Arena *arena, int argc, char **argv, RunRequest *request, int *status);
