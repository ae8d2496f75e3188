// Repairs what copying IR out of a terminal, a log or a bug report does to it.
#pragma once

#include "utils/platform.h"

#include <string.h>

// A lit test may hold several modules, broken ones, and lines that only look like prose.
static inline bool is_test_file(FileData text) { return strstr(text.at, "// RUN:") != NULL; }

// Each of these gives the text itself if it needs no change.

FileData join_wrapped_lines(Arena *arena, FileData text);

// The first of these lines that looks like the rest of a broken line, or like other text that was
// mixed in; 0 if none does. It only helps to explain an error. Lines count from 1.
int find_stray_line(FileData text, int first, int last);

// Damage that cannot be undone without guessing.
typedef struct Damage {
  size_t offset;
  const char *cause; // Null if there is none.
} Damage;

// A copy with spaces in place of all that is not the IR.
FileData blank_all_but_ir(Arena *arena, FileData text, Damage *damage);
