// The standard pipeline: one flat list, from the front end's raw IR to the LLVM dialect.
#include "passes/pipeline.h"

#include "passes/registry.h"
#include "utils/types.h"

#include <string.h>

static const PipelineStep steps[] = {
    {"inline", STAGE_TTGIR},
    {"rewrite-tensor-pointer", STAGE_TTGIR},
    {"rewrite-tensor-descriptor", STAGE_TTGIR},
    {"decompose-scaled-dot", STAGE_TTGIR},
    {"canonicalize", STAGE_TTGIR},
    {"combine", STAGE_TTGIR},
    {"reorder-broadcast", STAGE_TTGIR},
    {"loop-unroll", STAGE_TTGIR},
    {"hoist-loop-invariants", STAGE_TTGIR},
    {"cse", STAGE_TTGIR},
    {"symbol-dce", STAGE_TTGIR},

    {"convert-to-gpu", STAGE_TTGIR},
    {"coalesce", STAGE_TTGIR},
    {"accelerate-matmul", STAGE_TTGIR},
    {"remove-layout-conversions", STAGE_TTGIR},
    {"optimize-dot-operands", STAGE_TTGIR},
    {"cse", STAGE_TTGIR},
    {"hoist-loop-invariants", STAGE_TTGIR},
    {"pipeline", STAGE_TTGIR},
    {"canonicalize", STAGE_TTGIR},
    {"cse", STAGE_TTGIR},
    {"reorder-instructions", STAGE_TTGIR},

    {"allocate-shared-memory", STAGE_LLVM},
    {"insert-barriers", STAGE_LLVM},
    {"convert-to-llvm", STAGE_LLVM},
};

Pipeline standard_pipeline(void) { return (Pipeline){steps, COUNT_OF(steps)}; }

bool is_optimization(const char *flag) {
  const Pass *pass = pass_find(flag);
  return !pass || !pass->required;
}

static bool lacks_layout(Type type) { return is_tensor(type) && !exists(encoding_of(type)); }

static bool has_tensor_without_layout(Op module) {
  Arena arena = {0};
  Ops ops = ops_under(&arena, module);
  bool found = false;
  FOR_EACH (op, ops) found |= lacks_layout(result_type(*op, 0));
  arena_free(&arena);
  return found;
}

Stage module_stage(Op module) {
  FOR_OPS (op, op_body(module, 0))
    if (!strcmp(op_name(op), "tt.func"))
      return exists(op_attr(module, "ttg.num-warps")) && !has_tensor_without_layout(module)
                 ? STAGE_TTGIR
                 : STAGE_TTIR;
  return STAGE_LLVM;
}
