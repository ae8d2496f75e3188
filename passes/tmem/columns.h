// What the passes on tensor memory ask about its room and its buffers.
#pragma once

#include "ir/ir.h"
#include "passes/pass.h"

// Whether every buffer could have columns of its own, so that no lifetime matters.
bool has_columns_to_spare(const PassRun *run);

// Whether the module fits if a buffer of this type lives from the start of `first` to the end of
// `last`, in place of those that the `replaced` ops make.
bool has_columns_for(const PassRun *run, Type buffer, Op first, Op last, Ops replaced);

// The op that makes the buffer; null if control flow hands the view on.
Op allocation_of(Value view);
// Takes any two values.
bool may_overlap(Value a, Value b);
