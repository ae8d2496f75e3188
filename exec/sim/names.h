// Pieces of text, and a hash table keyed by them: `NameTable table = {.arena = arena};`.
#pragma once

#include "utils/arena.h"

#include <stdbool.h>
#include <string.h>

// Does not own its text, which need not end in a NUL. Print with "%.*s".
typedef struct {
  const char *at;
  int length;
} Name;

static inline bool names_equal(Name a, Name b) {
  return a.length == b.length && memcmp(a.at, b.at, (size_t)a.length) == 0;
}

static inline Name name_of(const char *text) { return (Name){text, (int)strlen(text)}; }

static inline bool name_is(Name name, const char *text) {
  return name.length > 0 && name.at[0] == text[0] && names_equal(name, name_of(text));
}

typedef struct {
  Arena *arena;
  struct NameEntry *entries;
  size_t count, capacity;
} NameTable;

// Where the name's value is kept; it starts out null. Valid until the next call. The table keeps
// the name, whose text must outlive it.
void **name_slot(NameTable *table, Name name);
