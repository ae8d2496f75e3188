#include "utils/arena.h"

#include "utils/text.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 16, FIRST_CHUNK_BYTES = 4 << 10, LARGEST_CHUNK_BYTES = 256 << 10 };

typedef struct ArenaChunk {
  struct ArenaChunk *older;
  size_t capacity;
  _Alignas(ALIGNMENT) char bytes[];
} ArenaChunk;

static _Noreturn void out_of_memory(void) {
  fputs("error: out of memory\n", stderr);
  _Exit(1);
}

static void add_chunk(Arena *arena, size_t needed) {
  size_t capacity = arena->newest ? 2 * arena->newest->capacity : FIRST_CHUNK_BYTES;
  if (capacity > LARGEST_CHUNK_BYTES) capacity = LARGEST_CHUNK_BYTES;
  if (capacity < needed) capacity = needed;
  ArenaChunk *chunk = calloc(1, sizeof(ArenaChunk) + capacity);
  if (!chunk) out_of_memory();
  chunk->older = arena->newest;
  chunk->capacity = capacity;
  *arena = (Arena){chunk, chunk->bytes, chunk->bytes + capacity};
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
  if (size && count > SIZE_MAX / 4 / size) out_of_memory();
  size_t bytes = (count * size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
  if (!arena->newest || bytes > (size_t)(arena->end - arena->free)) add_chunk(arena, bytes);
  void *memory = arena->free;
  arena->free += bytes;
  return memory;
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size) {
  void *copy = arena_alloc(arena, count, size);
  if (count) memcpy(copy, items, count * size);
  return copy;
}

char *arena_string(Arena *arena, const char *start, size_t length) {
  char *copy = NEW(arena, char, length + 1);
  if (length) memcpy(copy, start, length);
  return copy;
}

char *arena_format(Arena *arena, const char *format, ...) {
  Text text = {.arena = arena};
  va_list arguments;
  va_start(arguments, format);
  text_vformat(&text, format, arguments);
  va_end(arguments);
  return text.at;
}

void arena_free(Arena *arena) {
  for (ArenaChunk *chunk = arena->newest, *older; chunk; chunk = older) {
    older = chunk->older;
    free(chunk);
  }
  *arena = (Arena){0};
}
