// What the generator can print to standard output.
#pragma once

#include "dialects/generator/records.h"

#define BANNER "// Written by dialects/generator from the TableGen records.\n"

// The declarations that dialects/ops.h includes, and the definitions that dialects/ops.c does.
void write_declarations(Arena *arena, const Definitions *definitions);
void write_definitions(Arena *arena, const Definitions *definitions);

void write_effects(Arena *arena, const Definitions *definitions);

// docs/ops.md.
void write_reference(Arena *arena, const Definitions *definitions);
