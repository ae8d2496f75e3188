// The rewrites without which a module cannot be given layouts, or be lowered.
#pragma once

#include "ir/ir.h"
#include "passes/pass.h"

// Replaces every block pointer and tensor descriptor that is left, and each tt.dot_scaled that the
// target has no instruction for. A module without them is not touched. False after an error
// diagnostic.
bool run_required_rewrites(PassRun *run);
// Replaces the ops that optimizations may have left and that have no lowering. This changes what
// memory the module needs.
bool run_late_rewrites(PassRun *run);

// The early rewrites make tensors without layouts, so they refuse an op among tensors that have
// them.
bool check_before_layouts(const PassRun *run, Op op);
