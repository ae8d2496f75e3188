// The compiler as a library, shared by tt-compile and tt-run. A Compilation holds one module and
// only moves it forward: open it, then ask for ever later stages. Whatever fails here has already
// printed its diagnostics to stderr, and leaves the compilation fit only for closing.
#pragma once

#include "codegen/backend/options.h"
#include "compiler/pass_list.h"
#include "compiler/pipeline.h"

#include <mlir-c/IR.h>

// All zeros is the default.
typedef struct CompileOptions {
  PassSettings settings; // Target, warps, stages, CTAs, remarks.
  PassFilter filter;
  Strings plugins;                 // Paths; compile_check_options loads them.
  Strings before_llvm, after_llvm; // Passes to insert around convert-to-llvm, as "NAME[=OPTIONS]".
  bool no_optimization;            // Leave out every optimization pass.
  bool verify_each;                // Verify the module after every pass.
  bool timing;                     // Print the time that each step took.
  BackendOptions backend;
} CompileOptions;

// Adds --target, --num-warps, -O0, --disable-pass and the rest, which will fill `options`.
void compile_add_flags(CommandLine *line, CompileOptions *options);
// Loads the plugins, and refuses what is wrong whatever the input, such as an unknown target or
// pass: a usage error. Call it once.
bool compile_check_options(const CompileOptions *options, Error *error);
// The standard pipeline for a module at `stage`, with the inserted passes and before any filter.
PassList compile_standard_passes(Arena *arena, const CompileOptions *options, Stage stage);

typedef struct Compilation Compilation;

// Parses and verifies a module of any stage, as text or bytecode; "-" is stdin. The options are
// copied, but not their strings. Null on failure.
Compilation *compilation_open(const char *path, const CompileOptions *options);
Compilation *compilation_open_text(const char *name, const char *text,
                                   const CompileOptions *options);
// Frees the module, its context and every result below. Accepts null.
void compilation_close(Compilation *compilation);

MlirOperation compilation_module(const Compilation *compilation);

// The options' settings, with the counts that were suggested.
PassSettings compilation_settings(const Compilation *compilation);

// Uses these counts where neither the options nor the module's layouts give one.
void compilation_suggest(Compilation *compilation, const PassSettings *counts);

// The passes that have yet to run: at first, the rest of the standard pipeline.
PassList compilation_passes(const Compilation *compilation);
// Puts others in their place. The list must outlive the compilation.
void compilation_set_passes(Compilation *compilation, PassList passes);
// The target and the counts, as tt-opt's flags.
const char *compilation_settings_flags(Compilation *compilation);

// Runs the pipeline from the module's stage to this one.
bool compilation_advance(Compilation *compilation, Stage stage);
// The flags that make tt-opt run the same passes as compilation_advance.
const char *compilation_pipeline_flags(Compilation *compilation, Stage stage);

// Each runs whatever steps are still missing. Null on failure.
const char *compilation_llvm_ir(Compilation *compilation);
const char *compilation_ptx(Compilation *compilation);
const char *compilation_cubin(Compilation *compilation, size_t *size);
// What a launcher needs, as JSON under Triton's keys: name, num_warps, num_ctas, shared, arch, ...
const char *compilation_metadata(Compilation *compilation);
