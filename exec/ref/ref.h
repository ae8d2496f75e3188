// The IR interpreter: the definition of what a kernel means. See docs/semantics.md.
#pragma once

#include "exec/launch/programs.h"
#include "exec/launch/signature.h"
#include "ir/ir.h"

// Runs what the IR does not define: tt.extern_elementwise and tt.elementwise_inline_asm. Elements
// are bit patterns, one to a word, and `count` is how many each operand and result has.
typedef struct {
  void *context;
  // Called once for each op, before the run. Gives NULL after filling `fault`.
  const void *(*prepare)(void *context, Op op, Fault *fault);
  // May be called from several threads. Fills the worker's fault on failure.
  bool (*run)(const void *prepared, const uint64_t *const *operands, uint64_t *const *results,
              int64_t count, Worker *worker);
} ForeignCode;

// The module's first public tt.func; null if there is none.
Op ref_find_kernel(Op module);

bool ref_signature(Arena *arena, Op kernel, Signature *signature, Fault *fault);

// The launch's arguments may be those of the kernel as it was before its descriptors were
// rewritten. Without `foreign`, the ops that need it are unsupported.
bool ref_run(Op kernel, const Launch *launch, const ForeignCode *foreign, Fault *fault);
