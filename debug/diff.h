// Differences between two printed modules, which leave out mere renumbering.
#pragma once

#include "utils/words.h"

#include <stdbool.h>

// Drops each loc(...) and the #loc lines.
const char *without_locations(Arena *arena, const char *module);
// The location of each op whose line holds `word`, spelt out so that two modules' can be compared.
Strings locations_of(Arena *arena, const char *module, const char *word);

// A line of either module or of both. With `is_changed` and both, the line was edited.
typedef struct DiffRow {
  const char *before, *after;  // Null on the side that lacks it.
  int before_line, after_line; // From 1.
  bool is_changed;
} DiffRow;

// Changed rows, and a few around them.
typedef VEC(DiffRow) Hunk;
typedef VEC(Hunk) Diff;

Diff diff_modules(Arena *arena, const char *before, const char *after);

// In the unified style. Past `max_rows`, says how many are left out.
const char *diff_text(Arena *arena, Diff diff, int max_rows);
