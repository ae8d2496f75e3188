// The standard pipeline, and the settings that a tool gives to its passes.
#pragma once

#include "passes/pass.h"

typedef enum Stage { STAGE_TTIR, STAGE_TTGIR, STAGE_LLVM } Stage;

// What the command line asked for; null or 0 where it was silent.
typedef struct PassSettings {
  const char *target;
  int num_warps, num_stages, num_ctas;
  bool remarks, any_warps;
} PassSettings;

typedef struct PipelineStep {
  const char *flag;    // One of our passes or of MLIR's.
  Stage stage;         // The step runs on the way to this stage, for modules that are before it.
  const char *part_of; // A later step whose first half this is, so that a fault shows which half.
} PipelineStep;

typedef struct Pipeline {
  const PipelineStep *at;
  int count;
} Pipeline;

// The same for every target: a pass asks the target what it can do.
Pipeline standard_pipeline(void);

// The step that this one is part of, and is left out with; itself for most.
const char *step_containing(const char *flag);
// Whether the step may be left out.
bool is_optimization(const char *flag);

Stage module_stage(MlirOperation module);
