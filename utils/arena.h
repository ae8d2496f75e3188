// A bump allocator: many small allocations, freed together. `Arena arena = {0};` is ready to use.
#pragma once

#include <stddef.h>

typedef struct Arena {
  struct ArenaChunk *newest;
  char *free, *end;
} Arena;

// Zeroed and 16-byte aligned; valid until arena_free. Never null: when memory runs out the process
// ends with a message and status 1, so check sizes that come from input before asking.
void *arena_alloc(Arena *arena, size_t count, size_t size);
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
char *arena_string(Arena *arena, const char *start, size_t length);
char *arena_format(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Frees every allocation and leaves the arena ready for reuse.
void arena_free(Arena *arena);

#define NEW(arena, Item, count) ((Item *)arena_alloc(arena, (size_t)(count), sizeof(Item)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
