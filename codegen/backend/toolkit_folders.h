// The folders that may hold a CUDA toolkit's bin/ptxas or libdevice, the likeliest first.
#pragma once

#include "utils/words.h"

// CUDA_HOME, PATH, then those of NVIDIA's installer and the system's packages.
Strings installed_toolkits(Arena *arena);
// NVIDIA's packages for pip, and the copy inside Triton.
Strings pip_toolkits(Arena *arena);
