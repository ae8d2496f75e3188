// The rewrites without which a module cannot be given layouts.
#pragma once

#include "ir/ir.h"
#include "passes/pass.h"

// Replaces every block pointer, tensor descriptor and tt.dot_scaled that is left. A module without
// them is not touched. False after an error diagnostic.
bool run_required_rewrites(PassRun *run);

// These rewrites make tensors without layouts, so they refuse an op among tensors that have them.
bool check_before_layouts(const PassRun *run, Op op);
