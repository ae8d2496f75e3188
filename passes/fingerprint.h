#pragma once

#include "ir/ir.h"

// A hash, in hexadecimal, of a module's ops, their nesting, types, operands and successors. It
// survives printing and parsing, and leaves out barriers, attributes and locations.
const char *module_fingerprint(Arena *arena, Op module);
