// What a caller can learn of a module before any pass has run.
#pragma once

#include "compiler/pipeline.h"
#include "ir/ir.h"

typedef struct Summary {
  bool takes_descriptors, makes_descriptors, unrolls;
} Summary;

Summary summarize(Arena *arena, Op module);
// The keys are listed in docs/library.md.
const char *module_summary_json(Arena *arena, Op module, Stage stage, const Target *target);
