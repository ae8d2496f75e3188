// Limits on the text of a module. MLIR's parser and printer recurse, and expand aliases, without
// any of their own.
#pragma once

#include "utils/platform.h"

enum {
  MAX_SOURCE_BYTES = 32 << 20,
  MAX_NESTING = 512,          // Of brackets of any kind, with aliases expanded.
  MAX_ALIAS_TOKENS = 1 << 16, // In one alias, with those in it expanded.
};

// Where the text first passes a limit, or holds something that would crash MLIR's parser; the
// error says which. Null if it does neither.
const char *find_excess(FileData text, Error *error);
