// Chooses the buffers' offsets first-fit, in the better of two orders. Two buffers that are ever
// live together are so where the younger is made, or in regions that run at the same time as
// that, so only those points are compared.
#include "analysis/lifetimes.h"

#include "utils/bits.h"

#include <stdlib.h>

// What is live at the point, or at any that other warps may be at. `seen` is by buffer, and no item
// of it is `stamp` yet.
static Buffers live_around(Arena *arena, const Lifetimes *memory, const Point *point, int *seen,
                           int stamp) {
  Buffers found = {0};
  for (int i = -1; i < point->concurrent.count; i++)
    FOR_EACH (buffer, memory->live[(i < 0 ? point : point->concurrent.at[i])->index]) {
      if (seen[(*buffer)->index] != stamp) PUSH(arena, found, *buffer);
      seen[(*buffer)->index] = stamp;
    }
  return found;
}

// For each buffer, those that it may not overlap.
static Buffers *find_conflicts(Arena *arena, const Lifetimes *memory) {
  Buffers *conflicts = NEW(arena, Buffers, memory->buffers.count);
  int *seen = NEW(arena, int, memory->buffers.count);
  FOR_EACH (buffer, memory->buffers) {
    const Point *start = flow_start(&memory->flow, (*buffer)->op);
    Buffers others = live_around(arena, memory, start, seen, (*buffer)->index + 1);
    FOR_EACH (other, others) {
      if (*other == *buffer || !(*other)->bytes || !(*buffer)->bytes) continue;
      PUSH(arena, conflicts[(*buffer)->index], *other);
      PUSH(arena, conflicts[(*other)->index], *buffer);
    }
  }
  return conflicts;
}

enum { UNPLACED = -1 };

static void sort_buffers(Buffers buffers, int (*compare)(const void *, const void *)) {
  if (buffers.count > 1)
    qsort((void *)buffers.at, (size_t)buffers.count, sizeof(Buffer *), compare);
}

static int lower_first(const void *left, const void *right) {
  const Buffer *a = *(Buffer *const *)left, *b = *(Buffer *const *)right;
  return (a->offset > b->offset) - (a->offset < b->offset);
}

static int64_t lowest_free_offset(const Buffer *buffer, Buffers conflicts) {
  sort_buffers(conflicts, lower_first);
  int64_t offset = 0;
  FOR_EACH (other, conflicts) {
    if ((*other)->offset == UNPLACED) continue;
    if (offset + buffer->bytes <= (*other)->offset) break;
    offset = MAX(offset, round_up((*other)->offset + (*other)->bytes, buffer->alignment));
  }
  return offset;
}

static int64_t place_in_order(Buffers order, const Buffers *conflicts) {
  int64_t total = 0;
  FOR_EACH (buffer, order) (*buffer)->offset = UNPLACED;
  FOR_EACH (buffer, order) {
    (*buffer)->offset = lowest_free_offset(*buffer, conflicts[(*buffer)->index]);
    total = MAX(total, (*buffer)->offset + (*buffer)->bytes);
  }
  return total;
}

static int larger_first(const void *left, const void *right) {
  const Buffer *a = *(Buffer *const *)left, *b = *(Buffer *const *)right;
  if (a->bytes != b->bytes) return a->bytes > b->bytes ? -1 : 1;
  return a->index - b->index;
}

// Scratch lives for one op, so placed last it fills the gaps between the buffers.
static int scratch_last(const void *left, const void *right) {
  const Buffer *a = *(Buffer *const *)left, *b = *(Buffer *const *)right;
  return a->is_scratch != b->is_scratch ? a->is_scratch - b->is_scratch : larger_first(left, right);
}

static int64_t place_sorted(Buffers order, const Buffers *conflicts,
                            int (*compare)(const void *, const void *)) {
  sort_buffers(order, compare);
  return place_in_order(order, conflicts);
}

static int64_t place_end_to_end(Buffers buffers) {
  int64_t total = 0;
  FOR_EACH (buffer, buffers) {
    (*buffer)->offset = round_up(total, (*buffer)->alignment);
    total = (*buffer)->offset + (*buffer)->bytes;
  }
  return total;
}

int64_t pack_buffers(Lifetimes *memory) {
  if (memory->space->ordering == ORDERED_BY_NOTHING) return place_end_to_end(memory->buffers);
  Arena arena = {0};
  Buffers *conflicts = find_conflicts(&arena, memory), order = {0};
  FOR_EACH (buffer, memory->buffers) PUSH(&arena, order, *buffer);
  int64_t by_size = place_sorted(order, conflicts, larger_first);
  int64_t total = place_sorted(order, conflicts, scratch_last);
  if (by_size < total) total = place_sorted(order, conflicts, larger_first);
  arena_free(&arena);
  return total;
}

bool buffers_fit_in(Lifetimes *memory, Buffers buffers, int64_t room) {
  int64_t *sizes = NEW(memory->arena, int64_t, buffers.count);
  for (int i = 0; i < buffers.count; i++) {
    sizes[i] = buffers.at[i]->bytes;
    buffers.at[i]->bytes = 0;
  }
  if (pack_buffers(memory) <= room) return true;
  for (int i = buffers.count - 1; i >= 0; i--) buffers.at[i]->bytes = sizes[i];
  return false;
}

bool buffers_fit_without(Lifetimes *memory, Buffers buffers, const Target *target) {
  return buffers_fit_in(memory, buffers, memory->space->capacity(target));
}
