#include "utils/map.h"

#include "utils/bits.h"

enum { FIRST_CAPACITY = 16 };

typedef struct MapEntry {
  const void *key, *value;
} MapEntry;

// The key's entry, or the empty one where it would go.
static MapEntry *probe(const Map *map, const void *key) {
  size_t mask = map->capacity - 1;
  size_t slot = hash_combine(0, (uintptr_t)key) & mask;
  while (map->entries[slot].key && map->entries[slot].key != key) slot = (slot + 1) & mask;
  return &map->entries[slot];
}

static void grow(Map *map) {
  Map old = *map;
  map->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
  map->entries = NEW(map->arena, MapEntry, map->capacity);
  for (size_t i = 0; i < old.capacity; i++)
    if (old.entries[i].key) *probe(map, old.entries[i].key) = old.entries[i];
}

void *map_get(const Map *map, const void *key) {
  return map->capacity ? (void *)probe(map, key)->value : NULL;
}

void map_put(Map *map, const void *key, const void *value) {
  if (2 * map->count >= map->capacity) grow(map);
  MapEntry *entry = probe(map, key);
  if (!entry->key) map->count++;
  *entry = (MapEntry){key, value};
}

bool set_add(Map *set, const void *key) {
  if (set_has(set, key)) return false;
  map_put(set, key, key);
  return true;
}
