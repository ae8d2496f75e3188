// The standard pipeline: one flat list, from the front end's raw IR to the LLVM dialect.
#include "passes/pipeline.h"

static const PipelineStep steps[] = {
    {"inline", STAGE_TTGIR},
    {"canonicalize", STAGE_TTGIR},
    {"cse", STAGE_TTGIR},
    {"symbol-dce", STAGE_TTGIR},
    {"loop-invariant-code-motion", STAGE_TTGIR},

    {"convert-to-gpu", STAGE_TTGIR},
    {"coalesce", STAGE_TTGIR},
    {"remove-layout-conversions", STAGE_TTGIR},
    {"accelerate-matmul", STAGE_TTGIR},
    {"remove-layout-conversions", STAGE_TTGIR},
    {"optimize-dot-operands", STAGE_TTGIR},
    {"cse", STAGE_TTGIR},
    {"loop-invariant-code-motion", STAGE_TTGIR},
    {"pipeline", STAGE_TTGIR},
    {"canonicalize", STAGE_TTGIR},
    {"cse", STAGE_TTGIR},
    {"reorder-instructions", STAGE_TTGIR},

    {"allocate-shared-memory", STAGE_LLVM},
    {"insert-barriers", STAGE_LLVM},
    {"convert-to-llvm", STAGE_LLVM},
};

Pipeline standard_pipeline(void) { return (Pipeline){steps, COUNT_OF(steps)}; }
