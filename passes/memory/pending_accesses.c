#include "passes/memory/pending_accesses.h"

#include "dialects/ops.h"

#include <string.h>

// TUNING: bounds compile time, not measured. More accesses through one base are remembered as one
// that may touch anything.
enum { MAX_ALIKE = 64 };

Pendings pending_copy(Arena *arena, Pendings state) {
  return (Pendings){arena_copy(arena, state.at, state.count, sizeof(Pending)), state.count};
}

static void drop_settled(Pendings *state) {
  int kept = 0;
  FOR_EACH (p, *state)
    if (p->is_unmet || p->is_unfenced || p->is_in_flight) state->at[kept++] = *p;
  state->count = kept;
}

static void absorb(Pending *into, const Pending *other) {
  into->is_unmet |= other->is_unmet;
  into->is_unfenced |= other->is_unfenced;
  into->is_in_flight |= other->is_in_flight;
  if (into->tested != other->tested) into->tested = NULL;
}

// Two paths mostly keep the same accesses in the same order, so each search starts at the last hit.
void pending_join(Arena *arena, Pendings *into, Pendings other) {
  int known = into->count, at = 0;
  FOR_EACH (p, other) {
    int tries = 0;
    while (tries < known && into->at[at].access != p->access) tries++, at = (at + 1) % known;
    if (tries < known) absorb(&into->at[at], p);
    else PUSH(arena, *into, *p);
  }
}

static bool is_alike(const Footprint *a, const Footprint *b) {
  Values mine = a->roots.bases, theirs = b->roots.bases;
  return a->effect.action == b->effect.action && a->effect.queue == b->effect.queue &&
         a->roots.is_unknown == b->roots.is_unknown && mine.count == theirs.count &&
         (!mine.count || !memcmp(mine.at, theirs.at, mine.count * sizeof(Value)));
}

// A repeated store needs no entry of its own.
static bool is_same_store(Op a, Op b) {
  return op_kind(a) == OP_TT_STORE && op_kind(b) == OP_TT_STORE &&
         same(tt_store_ptr(a), tt_store_ptr(b)) && same(tt_store_mask(a), tt_store_mask(b));
}

void pending_add(Arena *arena, Pendings *state, Pending added) {
  int alike = 0;
  FOR_EACH (p, *state) {
    if (!is_alike(p->access, added.access)) continue;
    if (is_same_store(p->access->op, added.access->op)) {
      absorb(p, &added);
      return;
    }
    alike++;
  }
  if (alike >= MAX_ALIKE) {
    Footprint *all = NEW(arena, Footprint, 1);
    *all =
        (Footprint){NO_OP, added.access->effect, added.access->roots, loads_copies(added.access)};
    FOR_EACH (p, *state) {
      if (!is_alike(p->access, all)) continue;
      absorb(&added, p);
      all->hides_copies |= loads_copies(p->access);
      *p = (Pending){p->access};
    }
    drop_settled(state);
    added.access = all;
  }
  PUSH(arena, *state, added);
}

// A copy reads until it is waited for, so a barrier counts only from then on. Which of the bulk
// loads a wait is for is not known.
void pending_pass_wait(Pendings *state, Effect wait) {
  bool leaves_some = wait.groups_left > 0 || wait.queue == BULK_LOAD_QUEUE;
  FOR_EACH (p, *state) {
    if (!p->is_in_flight || p->access->effect.queue != wait.queue) continue;
    *p = (Pending){p->access, .is_unmet = true, .is_in_flight = leaves_some};
  }
}

void pending_pass_precaution(Arena *arena, Pendings *state, const Precaution *taken) {
  if (taken->waits) pending_pass_wait(state, (Effect){.queue = BULK_STORE_QUEUE});
  if (!taken->fences && !taken->meets && !taken->margins.count) return;
  FOR_EACH (p, *state) {
    p->is_unfenced &= !taken->fences;
    p->is_unmet &= !taken->meets;
    FOR_EACH (margin, taken->margins)
      p->tested = arena_copy(arena, &(Tested){*margin, p->tested}, 1, sizeof(Tested));
  }
  drop_settled(state);
}
