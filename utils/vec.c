#include "utils/vec.h"

#include <limits.h>
#include <stdint.h>
#include <string.h>

enum { FIRST_CAPACITY = 8 };

void *vec_make_room(Arena *arena, void *items, int count, int *capacity, size_t item_size) {
  if (count < *capacity) return items;
  // A count past INT_MAX asks for more than any arena gives, which is reported there.
  size_t grown = count > INT_MAX / 2 ? SIZE_MAX : count ? 2 * (size_t)count : FIRST_CAPACITY;
  void *moved = arena_alloc(arena, grown, item_size);
  if (count) memcpy(moved, items, (size_t)count * item_size);
  *capacity = (int)grown;
  return moved;
}
