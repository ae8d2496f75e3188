// Parses what dialects/reader has read, and quotes in diagnostics the lines that the user wrote.
#pragma once

#include "include/tt-opt/compile.h"

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Source Source;

// Source text, and a handler that gets the context's diagnostics with all filled in but their kind.
typedef struct Sources Sources;

// The source must outlive the result, which must die before the context.
Sources *sources_create(MlirContext context, const Source *source, TtDiagnosticHandler *handler,
                        void *data);
void sources_destroy(Sources *sources);
// A verified module, which the caller owns; null after a diagnostic.
MlirOperation sources_parse(Sources *sources);

// For a caller that leaves contexts and parsing to MLIR: every context made from the registry
// reports against the original text. Destroy the result after those contexts.
Sources *sources_watch(MlirDialectRegistry registry, const Source *source,
                       TtDiagnosticHandler *handler);

#ifdef __cplusplus
}
#endif
