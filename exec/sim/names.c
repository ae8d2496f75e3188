// Open addressing with linear probing, at most half full.
#include "exec/sim/names.h"

#include "utils/bits.h"

enum { FIRST_CAPACITY = 256 };

typedef struct NameEntry {
  Name name;
  void *value;
} NameEntry;

static NameEntry *probe(const NameTable *table, Name name) {
  uint64_t hash = 0;
  for (int i = 0; i < name.length; i++) hash = hash_combine(hash, (unsigned char)name.at[i]);
  for (;; hash++) {
    NameEntry *entry = &table->entries[hash & (table->capacity - 1)];
    if (!entry->name.at || names_equal(entry->name, name)) return entry;
  }
}

static void grow(NameTable *table) {
  NameTable old = *table;
  table->capacity = old.capacity ? 4 * old.capacity : FIRST_CAPACITY;
  table->entries = NEW(table->arena, NameEntry, table->capacity);
  for (size_t i = 0; i < old.capacity; i++)
    if (old.entries[i].name.at) *probe(table, old.entries[i].name) = old.entries[i];
}

void **name_slot(NameTable *table, Name name) {
  if (2 * table->count >= table->capacity) grow(table);
  NameEntry *entry = probe(table, name);
  if (!entry->name.at) {
    entry->name = name;
    table->count++;
  }
  return &entry->value;
}
