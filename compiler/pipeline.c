// The standard pipeline: one flat list, from the front end's raw IR to the LLVM dialect.
#include "compiler/pipeline.h"

#include "dialects/types.h"
#include "passes/registry.h"

#include <string.h>

static const PipelineStep steps[] = {
    {"inline-single-calls", STAGE_TTGIR},
    {"inline", STAGE_TTGIR},
    {"rewrite-tensor-pointer", STAGE_TTGIR},
    {"choose-tma", STAGE_TTGIR},
    {"rewrite-tensor-descriptor", STAGE_TTGIR},
    {"scale-in-f16", STAGE_TTGIR},
    {"decompose-scaled-dot", STAGE_TTGIR},
    {"canonicalize", STAGE_TTGIR},
    {"fold-comparisons", STAGE_TTGIR},
    {"combine", STAGE_TTGIR},
    {"simplify-quantizers", STAGE_TTGIR},
    {"reorder-broadcast", STAGE_TTGIR},
    {"loop-unroll", STAGE_TTGIR},
    {"unroll-short-loops", STAGE_TTGIR},
    {"roll-large-tensors", STAGE_TTGIR},
    {"hoist-loop-invariants", STAGE_TTGIR},
    {"cse", STAGE_TTGIR},
    {"nest-flat-loops", STAGE_TTGIR},
    {"relax-sums", STAGE_TTGIR},
    {"guard-indices", STAGE_TTGIR},
    {"test-strides", STAGE_TTGIR},
    {"compact-loads", STAGE_TTGIR},
    {"bf16-in-f16", STAGE_TTGIR},
    {"symbol-dce", STAGE_TTGIR},

    {"choose-warps", STAGE_TTGIR},
    {"convert-to-gpu", STAGE_TTGIR},
    {"coalesce", STAGE_TTGIR},
    {"accelerate-matmul", STAGE_TTGIR},
    {"remove-layout-conversions", STAGE_TTGIR},
    {"divide-tensor-maps", STAGE_TTGIR},
    {"optimize-dot-operands", STAGE_TTGIR},
    {"cse", STAGE_TTGIR},
    {"hoist-loop-invariants", STAGE_TTGIR},
    {"schedule-loops", STAGE_TTGIR, .part_of = "pipeline"},
    {"pipeline", STAGE_TTGIR},
    {"copy-dense-tiles", STAGE_TTGIR},
    {"store-dense-tiles", STAGE_TTGIR},
    {"lower-tma", STAGE_TTGIR},
    {"canonicalize", STAGE_TTGIR},
    {"cse", STAGE_TTGIR},
    {"share-buffers", STAGE_TTGIR},
    {"reorder-instructions", STAGE_TTGIR},
    {"issue-tcgen05", STAGE_TTGIR},
    {"keep-sums-in-tensor-memory", STAGE_TTGIR},
    {"promote-left-factors", STAGE_TTGIR},
    {"keep-rows-in-warps", STAGE_TTGIR},
    {"interleave-tensor-loads", STAGE_TTGIR},
    {"await-products", STAGE_TTGIR},
    {"issue-wgmma", STAGE_TTGIR},
    {"stagger-warp-groups", STAGE_TTGIR},
    {"copy-tiles", STAGE_TTGIR},
    {"prefetch-loads", STAGE_TTGIR},
    {"unroll-thin-loops", STAGE_TTGIR},

    {"allocate-shared-memory", STAGE_LLVM},
    {"insert-barriers", STAGE_LLVM},
    {"convert-to-llvm", STAGE_LLVM},
};

Pipeline standard_pipeline(void) { return (Pipeline){steps, COUNT_OF(steps)}; }

const char *step_containing(const char *flag) {
  for (int i = 0; i < COUNT_OF(steps); i++)
    if (steps[i].part_of && !strcmp(steps[i].flag, flag)) return steps[i].part_of;
  return flag;
}

bool is_optimization(const char *flag) {
  const Pass *pass = pass_find(flag);
  return !pass || !pass->required;
}

typedef struct TypesSeen {
  bool bare_tensor, layout, handle;
} TypesSeen;

static void note_type(TypesSeen *seen, Type type) {
  seen->layout |= exists(encoding_of(type));
  seen->bare_tensor |= is_tensor(type) && !exists(encoding_of(type));
  seen->handle |= type_is_block_pointer(type) || is_tensordesc(type);
}

// TTIR may name its number of warps too, so the types decide.
static bool needs_layouts(Op module) {
  Arena arena = {0};
  Ops ops = ops_under(&arena, module);
  TypesSeen seen = {0};
  FOR_EACH (op, ops) {
    note_type(&seen, result_type(*op, 0));
    Block body = op_body(*op, 0);
    for (int i = 0; exists(body) && i < argument_count(body); i++)
      note_type(&seen, type_of(block_argument(body, i)));
  }
  arena_free(&arena);
  return seen.bare_tensor || (seen.handle && !seen.layout);
}

Stage module_stage(Op module) {
  FOR_OPS (op, op_body(module, 0))
    if (!strcmp(op_name(op), "tt.func"))
      return exists(op_attr(module, "ttg.num-warps")) && !needs_layouts(module) ? STAGE_TTGIR
                                                                                : STAGE_TTIR;
  return STAGE_LLVM;
}
