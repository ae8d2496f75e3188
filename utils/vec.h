// Growable arrays in an arena: `VEC(Op) found = {0}; PUSH(arena, found, op);`.
#pragma once

#include "utils/arena.h"

#define VEC(Item)                                                                                  \
  struct {                                                                                         \
    Item *at;                                                                                      \
    int count, capacity;                                                                           \
  }

// May move the items, so pointers into the vector die here. `vec` is evaluated more than once, and
// the item must not push to the same vector.
#define PUSH(arena, vec, ...)                                                                      \
  ((vec).at = (__typeof__((vec).at))vec_make_room(arena, (void *)(vec).at, (vec).count,            \
                                                  &(vec).capacity, sizeof(__typeof__(*(vec).at))), \
   (vec).at[(vec).count] = (__VA_ARGS__), (void)(vec).count++)
#define POP(vec) ((vec).at[--(vec).count])
#define LAST(vec) ((vec).at[(vec).count - 1])

// Points `item` at each element of anything with `at` and `count`. Do not push meanwhile.
#define FOR_EACH(item, vec)                                                                        \
  for (__typeof__(&*(vec).at) item = (vec).at, item##_end = item ? item + (vec).count : item;      \
       item != item##_end; item++)

void *vec_make_room(Arena *arena, void *items, int count, int *capacity, size_t item_size);
