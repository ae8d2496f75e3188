#pragma once

#include "codegen/backend/toolkit.h"
#include "utils/platform.h"

// Runs ptxas, whose log goes to stderr. On failure the PTX is kept, and the error has a command
// that assembles it again.
bool assemble_ptx(Backend *backend, const char *ptx, FileData *cubin, Error *error);
