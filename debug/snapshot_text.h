// Between trials, a module is text.
#pragma once

#include "compiler/compile.h"
#include "ir/attrs.h"

// With its locations. The module has been verified.
const char *module_text(Arena *arena, Op module);

// Reads it back, with those of the options that still apply to a module that passes have changed.
Compilation *snapshot_open(const char *text, const CompileOptions *options);
