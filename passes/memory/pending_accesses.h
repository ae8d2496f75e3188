// The accesses to global memory that are still unordered at some point of a function.
#pragma once

#include "passes/memory/global_order.h"

typedef struct Tested {
  Polynomial margin;
  const struct Tested *next;
} Tested;

// An access that a later one may still have to be ordered after.
typedef struct Pending {
  const Footprint *access;
  bool is_unmet;        // No barrier has followed it.
  bool is_unfenced;     // The asynchronous proxy may not see it.
  bool is_in_flight;    // No wait has covered it.
  const Tested *tested; // The margins of the guarded barriers that have followed it.
} Pending;
typedef VEC(Pending) Pendings;

static inline bool is_bulk_store(const Pending *p) {
  return p->access->effect.queue == BULK_STORE_QUEUE;
}

Pendings pending_copy(Arena *arena, Pendings state);
// Where two paths meet.
void pending_join(Arena *arena, Pendings *into, Pendings other);
void pending_add(Arena *arena, Pendings *state, Pending added);

// What is left after a wait, or after a precaution.
void pending_pass_wait(Pendings *state, Effect wait);
void pending_pass_precaution(Arena *arena, Pendings *state, const Precaution *taken);
