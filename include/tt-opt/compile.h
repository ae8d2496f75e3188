// The compiler as a library; see docs/library.md. Link with -ltt-opt.
//
//   TtRequest request = {.name = "add.ttir", .source = text, .size = strlen(text),
//                        .flags = (const char *[]){"--target=sm_86", NULL}, .wanted = TT_PTX};
//   TtResult *result = tt_compile(&request);
//   if (tt_succeeded(result)) puts(tt_artifact(result, TT_PTX, NULL));
//   tt_free_result(result);
//
// Any number of threads may compile at once. The library prints nothing.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef _WIN32
#define TT_API
#else
#define TT_API __attribute__((visibility("default")))
#endif

struct MlirContext;
struct MlirOperation;

// Bits, in the order in which the compiler makes them. All but the cubin are text.
typedef enum TtArtifact {
  TT_SUMMARY = 1 << 0, // What the input is, as JSON. It costs only a parse.
  TT_TTGIR = 1 << 1,
  TT_METADATA = 1 << 2, // What a launcher needs, as JSON with Triton's keys.
  TT_LLVM_IR = 1 << 3,
  TT_PTX = 1 << 4,
  TT_CUBIN = 1 << 5, // Starts ptxas.
} TtArtifact;

typedef enum TtSeverity { TT_ERROR, TT_WARNING, TT_REMARK, TT_NOTE } TtSeverity;

// Later versions may add kinds.
typedef enum TtKind {
  TT_KIND_USAGE,       // The flags are wrong, or contradict the module.
  TT_KIND_INVALID,     // The input cannot be read, or is not valid IR.
  TT_KIND_UNSUPPORTED, // It is valid, but cannot be compiled as asked.
  TT_KIND_RESOURCES,   // It needs more of something than the GPU has.
  TT_KIND_PTX_VERSION, // It needs a later PTX version than the one given.
  TT_KIND_TOOLKIT,     // ptxas or libdevice is missing, is unsuitable or failed.
  TT_KIND_BACKEND,     // LLVM gave up.
  TT_KIND_LOG,         // Nothing is wrong: a remark, a time, ptxas's report.
} TtKind;

// It and its strings live until the handler returns.
typedef struct TtDiagnostic {
  TtSeverity severity;
  TtKind kind;
  const char *message;
  const char *text; // As the commands print it: with the place, its source line, and a line end.
  const char *file; // The innermost source position; null if there is none.
  int line, column;
  const char *resource; // For TT_KIND_RESOURCES, such as "shared memory"; else null.
  int64_t needed, available;
} TtDiagnostic;

// Runs on a thread of the library's, while the call to tt_compile waits.
typedef void TtDiagnosticHandler(const TtDiagnostic *diagnostic, void *data);

// Every field may be zero. Nothing is kept after tt_compile returns.
typedef struct TtRequest {
  const char *name;   // For diagnostics.
  const char *source; // Text of any stage and any Triton version, or bytecode.
  size_t size;
  const struct MlirOperation *module; // In place of the source. It is not changed.
  const char *const *flags;           // As for tt-compile, up to a null.
  unsigned wanted;                    // TT_PTX | TT_METADATA
  TtDiagnosticHandler *on_diagnostic;
  void *data; // For the handler.
} TtRequest;

typedef struct TtResult TtResult;

// Never null.
TT_API TtResult *tt_compile(const TtRequest *request);
// Whether everything that was wanted has been made. If not, the handler has had an error.
TT_API bool tt_succeeded(const TtResult *result);
// Null if it was not wanted or not reached. A NUL follows its last byte. `size` may be null.
TT_API const char *tt_artifact(const TtResult *result, TtArtifact artifact, size_t *size);
// Frees the artefacts too. Accepts null.
TT_API void tt_free_result(TtResult *result);

// Loads the dialects into a context made with MLIR's C API, which the library also exports.
TT_API void tt_load_dialects(const struct MlirContext *context);

#ifdef __cplusplus
}
#endif
