// Reads the log that Triton prints under MLIR_ENABLE_DUMP=1.
#pragma once

#include "compiler/pipeline.h"
#include "utils/vec.h"

typedef struct Dump {
  const char *flag; // Of the pass.
  bool is_after, has_failed, is_nested;
  bool is_last;       // Of its process.
  const char *module; // Null if the log is cut off in it.
  const char *rest;   // The other lines up to the next header.
} Dump;
typedef VEC(Dump) Dumps;
typedef VEC(Dumps) Compilations;

// The log's dumps, with those of each compilation apart, one process after the other.
Compilations read_log(Arena *arena, const char *log);

// These go by a module's text alone, which we may be unable to parse.
Stage stage_of_text(const char *module);
// Empty if the module, which may be null, does not show it plainly.
const char *kernel_of_text(Arena *arena, const char *module);
