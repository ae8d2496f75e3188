// Parses what dialects/reader has read, and prints diagnostics under the lines that the user wrote.
#pragma once

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Source Source;

// Source text, and a handler that prints the context's diagnostics with a caret under the place.
typedef struct Sources Sources;

// The text, of any Triton version, must end in a NUL and outlive the sources, which must die before
// the context.
Sources *sources_create(MlirContext context, const char *name, const char *text, size_t size);
void sources_destroy(Sources *sources);
// A verified module, which the caller owns; null after a diagnostic.
MlirOperation sources_parse(Sources *sources);

// For a caller that leaves contexts and parsing to MLIR: every context made from the registry
// prints its diagnostics against the original text. Destroy the result after those contexts.
Sources *sources_watch(MlirDialectRegistry registry, const Source *source);

#ifdef __cplusplus
}
#endif
