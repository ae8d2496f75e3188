// One module's way through the compiler, for the public API and for the tools that look at it in
// between. A Compilation only moves forward: open it, then ask for ever later stages. Whatever
// fails here has given an error to the options' handler, and leaves the compilation fit only for
// closing. Compilations share nothing, so each may have a thread of its own.
#pragma once

#include "compiler/options.h"
#include "utils/platform.h"

typedef struct Compilation Compilation;

// For compilations one after another, which then load the dialects once. It keeps every type and
// attribute that they make, until the caller destroys it.
MlirContext compilation_create_context(void);

// Parses and verifies a module of any stage, as text or bytecode; "-" is stdin. The options are
// copied, but not their strings. Null on failure.
Compilation *compilation_open(const char *path, const CompileOptions *options);
Compilation *compilation_open_text(const char *name, const char *text,
                                   const CompileOptions *options);
Compilation *compilation_open_bytes(const char *name, const char *bytes, size_t size,
                                    const CompileOptions *options);
// Frees the module, a context of its own and every result below. Accepts null.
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
const char *compilation_ptx(Compilation *compilation);
// What a launcher needs, as JSON under Triton's keys: name, num_warps, num_ctas, shared, arch, ...
const char *compilation_metadata(Compilation *compilation);

enum { ARTIFACT_COUNT = 6 };

typedef struct Artifacts {
  FileData at[ARTIFACT_COUNT];
} Artifacts;

// Its place among the artefacts, and its name in flags and requests: "ptx".
int artifact_index(TtArtifact artifact);
const char *artifact_name(TtArtifact artifact);
// 0 for an unknown name.
TtArtifact artifact_named(const char *name);

// Says why the first public function is not a kernel, if no function is one.
bool compilation_check_has_kernel(Compilation *compilation);
// Makes each of the wanted artefacts, up to the first failure.
bool compilation_make(Compilation *compilation, unsigned wanted, Artifacts *made);
