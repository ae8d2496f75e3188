// The part of --reorder-instructions that moves loads from after a loop to before it.
#pragma once

#include "passes/pass.h"

void start_loads_early(const PassRun *run, MlirOperation loop);
