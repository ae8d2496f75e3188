// What a user can ask of the compiler.
#pragma once

#include "codegen/backend/options.h"
#include "compiler/pass_list.h"
#include "include/tt-opt/compile.h"
#include "utils/outputs.h"

// All zeros is the default.
typedef struct CompileOptions {
  PassSettings settings; // Target, warps, stages, CTAs, remarks.
  PassFilter filter;
  Strings plugins;                 // Paths; compile_check_options loads them.
  Strings before_llvm, after_llvm; // Passes to insert around convert-to-llvm, as "NAME[=OPTIONS]".
  bool no_optimization;            // Leave out every optimization pass.
  bool verify_each;                // Verify the module after every pass.
  bool timing;                     // Report the time that each step took.
  const char *scratch_parameters;  // How many a kernel takes, as the user wrote it.
  int max_tile_bytes;
  BackendOptions backend;
  MlirContext context;                // One of compilation_create_context's, to borrow; or null.
  TtDiagnosticHandler *on_diagnostic; // Null drops them.
  void *handler_data;
} CompileOptions;

// Adds --target, --num-warps, -O0, --disable-pass and the rest, which will fill `options`.
void compile_add_flags(CommandLine *line, CompileOptions *options);
// Those given of the flags that no pass takes, and so tt-opt lacks, each after a space.
const char *compile_code_flags(Arena *arena, CompileOptions options);
// Loads the plugins, and refuses what is wrong whatever the input, such as an unknown target or
// pass: a usage error.
bool compile_check_options(const CompileOptions *options, Error *error);
// Keeps the outputs off the files that the options name: plugins, ptxas and libdevice.
void compile_protect_inputs(const CompileOptions *options, Outputs *outputs);
// The standard pipeline for a module at `stage`, with the inserted passes and before any filter.
PassList compile_standard_passes(Arena *arena, const CompileOptions *options, Stage stage);
