// tt-opt's flags for finding a bad pass, and for plugins. LLVM has flags of some of the same names,
// so these are taken off the command line before it sees them.
#pragma once

#include "tools/common/judge_flags.h"

#include <mlir-c/Pass.h>

typedef struct Checking {
  Arena *arena;
  JudgeOptions options;
  PassFilter filter;
  bool checks_passes;
  InputFlags given;
  const char *timeout;
  PassList passes;
  RewriteCounter counter;
  bool is_unjudged; // Of some pass, the check could not tell.
} Checking;

void checking_add_flags(CommandLine *line, Checking *checking);
// Loads the plugins. False for a usage error.
bool checking_prepare(Checking *checking, Error *error);

// Rebuilds a configured pass manager as the flags ask. False after printing a usage error.
bool checking_adjust_pipeline(MlirPassManager manager, void *checking);
