// What a caller can learn of a module before any pass has run.
#pragma once

#include "compiler/pipeline.h"
#include "ir/ir.h"

bool function_is_public(Op function);

typedef struct Summary {
  bool takes_descriptors, makes_descriptors, unrolls;
} Summary;

Summary summarize(Arena *arena, Op module);
// The keys are listed in docs/library.md.
const char *module_summary_json(Arena *arena, Op module, Stage stage, const Target *target);

// Refuses the first dot whose operands take more than `limit` bytes in each block. Such a dot can
// be taken in slices, but it compiles slowly and mostly spills, so an autotuner passes over it.
// `num_ctas` may be 0, for the module's.
bool check_tiles(Op module, int limit, int num_ctas);
