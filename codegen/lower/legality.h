// The one check between a verified module and LLVM: everything that it admits lowers.
#pragma once

#include "gpu/target.h"
#include "ir/ir.h"

// Reports the first op that the target or the lowering cannot do, with what to change.
bool check_legality(Arena *arena, Op module, const Target *target);
