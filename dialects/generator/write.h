// What the generator can print to standard output.
#pragma once

#include "dialects/generator/records.h"

// The declarations that dialects/ops.h includes, and the definitions that dialects/ops.c does.
void write_declarations(Arena *arena, const Definitions *definitions);
void write_definitions(Arena *arena, const Definitions *definitions);

// docs/ops.md.
void write_reference(Arena *arena, const Definitions *definitions);
