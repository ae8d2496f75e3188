// The flags that give a kernel its inputs, for every tool that runs one.
#pragma once

#include "exec/launch/inputs.h"
#include "tools/common/flags.h"

typedef struct InputFlags {
  const char *launch_path, *grid, *values;
  Strings arguments;
  int64_t seed;
} InputFlags;

void input_flags_add(CommandLine *line, InputFlags *flags);
bool input_flags_are_given(const InputFlags *flags);

// Fills in all but the launch file. False for a usage error.
bool input_flags_check(Arena *arena, const InputFlags *flags, InputRequest *request, Error *error);
// Reads the launch file, if there is one.
bool input_flags_read(Arena *arena, const InputFlags *flags, InputRequest *request, Error *error);
