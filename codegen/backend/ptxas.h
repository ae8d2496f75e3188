#pragma once

#include "codegen/backend/toolkit.h"
#include "utils/platform.h"

// Runs ptxas, and sets `log` to what it printed. On failure the PTX is kept, and the error has a
// command that assembles it again.
bool assemble_ptx(Backend *backend, const char *ptx, FileData *cubin, const char **log,
                  Error *error);
