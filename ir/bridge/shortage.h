// Errors that say how much a kernel needs and how much there is, in numbers that a program can
// read. An autotuner passes over such a kernel, where any other error stops it.
#pragma once

#include <mlir-c/Diagnostics.h>

#ifdef __cplusplus
extern "C" {
#endif

// As Triton's OutOfResources names them.
#define RESOURCE_SHARED_MEMORY "shared memory"
#define RESOURCE_TENSOR_MEMORY "tensor memory"

typedef struct Shortage {
  const char *resource; // A literal.
  int64_t needed, available;
} Shortage;

// Returns false, for `return shortage_error(...)`.
bool shortage_error(MlirLocation loc, Shortage shortage, const char *message);
// All zeros for any other diagnostic.
Shortage diagnostic_shortage(MlirDiagnostic diagnostic);

#ifdef __cplusplus
}
#endif
