#pragma once

#include "passes/pass.h"

// Puts the dot operands that a loop does not change, and has no registers for, in shared memory.
void park_operands(const PassRun *run);
