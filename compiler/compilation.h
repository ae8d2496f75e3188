// The inside of a Compilation, which compile.c and artifacts.c share.
#pragma once

#include "codegen/backend/nvptx.h"
#include "compiler/compile.h"
#include "compiler/sources.h"

struct Compilation {
  Arena arena; // Holds the compilation too.
  CompileOptions options;
  const char *name;
  Context context;
  Sources *sources;
  Op module;
  Stage stage;
  PassList passes;     // Those that have yet to run.
  TtKind failure_kind; // Of an error that MLIR reports now.
  Backend backend;
  LlvmModule *llvm;
  const char *ptx;
  double step_start;
};

// An error about the whole module. Returns false.
bool compilation_fail(Compilation *compilation, TtKind kind, const char *message);
// Whole lines, which may be none.
void compilation_log(const Compilation *compilation, const char *lines);
// For --timing: the step of this name began when the last one ended.
void compilation_end_step(Compilation *compilation, const char *name);
