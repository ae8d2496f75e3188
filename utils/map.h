// A hash map from non-null pointers to pointers, in an arena: `Map seen = {.arena = arena};`.
// It cannot be iterated, so that addresses never decide the order of anything we print.
#pragma once

#include "utils/arena.h"

#include <stdbool.h>

typedef struct Map {
  Arena *arena;
  struct MapEntry *entries;
  size_t count, capacity;
} Map;

// Null when the key is absent.
void *map_get(const Map *map, const void *key);
// Putting null removes the key.
void map_put(Map *map, const void *key, const void *value);

// A map used as a set. Returns whether the key is new.
bool set_add(Map *set, const void *key);
static inline bool set_has(const Map *set, const void *key) { return map_get(set, key) != NULL; }
