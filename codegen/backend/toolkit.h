// Finds the parts of a CUDA toolkit that we use, and the PTX version that goes with them.
#pragma once

#include "codegen/backend/options.h"
#include "gpu/target.h"

// One module's way through the back end. PTX versions are written 84 for 8.4.
typedef struct Backend {
  Arena *arena;
  const BackendOptions *options;
  const Target *target;
  int ptx_version;   // Set by settle_ptx_version.
  const char *ptxas; // Set by find_ptxas.
  int ptxas_version; // The newest PTX that it reads.
} Backend;

// Takes "8.4" or "84". 0 on failure.
int ptx_version_parse(const char *text, Error *error);

// The option's version, else that of the ptxas which suits the target, else a default.
bool settle_ptx_version(Backend *backend, Error *error);

// Raises the version, unless it was given, to one that only a ptxas with working tensor maps reads.
bool require_tensor_maps(Backend *backend, Error *error);

// These say how to get what is missing.
bool find_ptxas(Backend *backend, Error *error);
const char *find_libdevice(const Backend *backend, Error *error);
