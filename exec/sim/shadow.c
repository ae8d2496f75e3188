// Each byte points to a history: the accesses to it that some warp may not yet be ordered after,
// stamped with vector clocks. Bytes share histories, and an instruction works out what becomes of a
// history once, however many bytes have it, so most accesses cost a compare and a store.
#include "exec/sim/shadow.h"

#include "utils/bits.h"
#include "utils/vec.h"

#include <string.h>

typedef struct {
  uint32_t time; // on its warp's clock; for a borrowing, its ticket
  int instruction;
  uint16_t warp, use;
} Entry;

typedef VEC(Entry) Entries;

typedef struct {
  Entries entries; // at most one for each warp and use
  bool written;
  bool is_free;
  uint32_t bytes; // that point to it
  // What the instruction at `step` turns it into: [1] if the value changes, else [0].
  uint64_t step;
  uint32_t next[2];
} History;

enum { UNTOUCHED = 0, MAX_TWINS_COMPARED = 8 };
#define UNKNOWN UINT32_MAX

struct Shadow {
  Arena *arena;
  uint32_t size;
  const Clocks *clocks;
  ShadowOptions options;
  bool needs_handover;   // between the accesses to the addresses in hand
  bool may_be_unwritten; // likewise
  uint32_t *history_of;  // by byte
  VEC(History) histories;
  VEC(uint32_t) free, emptied, made; // the last two by the instruction at `step`
  uint64_t step;
  Entries draft;
};

#define BIT(use) (1U << (use))

// The earlier uses that a use races with, unless a barrier lies between. A write that changes the
// value first turns USE_WRITE and USE_READ_BACK into their stricter kin, so that equal values, and
// only those, may be stored side by side.
static const unsigned RACES_WITH[] = {
    [USE_READ] = BIT(USE_WRITE) | BIT(USE_OVERWRITTEN) | BIT(USE_ATOMIC),
    [USE_READ_BACK] = BIT(USE_OVERWRITTEN) | BIT(USE_ATOMIC),
    [USE_WRITE] = BIT(USE_READ) | BIT(USE_OVERWRITTEN) | BIT(USE_ATOMIC),
    [USE_COPY] = BIT(USE_READ) | BIT(USE_OVERWRITTEN) | BIT(USE_ATOMIC),
    [USE_LAND] = BIT(USE_READ) | BIT(USE_ATOMIC),
    [USE_LAND_BULK] = 0,
    [USE_BORROW] = BIT(USE_WRITE) | BIT(USE_OVERWRITTEN) | BIT(USE_ATOMIC),
    [USE_RETURN] = 0,
    [USE_ATOMIC] = BIT(USE_READ) | BIT(USE_OVERWRITTEN),
};

Shadow *shadow_create(Arena *arena, const Clocks *clocks, ShadowOptions options) {
  uint32_t size = options.shared_bytes + options.tensor_cells;
  Shadow *shadow = NEW(arena, Shadow, 1);
  *shadow = (Shadow){arena, size, clocks, options, .history_of = NEW(arena, uint32_t, size)};
  PUSH(arena, shadow->histories, (History){0});
  return shadow;
}

void shadow_reset(Shadow *shadow) {
  memset(shadow->history_of, UNTOUCHED, shadow->size * sizeof(uint32_t));
  shadow->free.count = shadow->emptied.count = shadow->made.count = 0;
  for (int i = shadow->histories.count - 1; i > UNTOUCHED; i--)
    PUSH(shadow->arena, shadow->free, (uint32_t)i);
  shadow->histories.at[UNTOUCHED] = (History){.bytes = shadow->size};
  shadow->step = 0;
}

// Histories are freed only between instructions, so that `next` never dangles.
static void begin_step(Shadow *shadow, uint64_t step) {
  FOR_EACH (id, shadow->emptied) {
    History *history = &shadow->histories.at[*id];
    if (history->bytes > 0 || history->is_free || *id == UNTOUCHED) continue;
    history->is_free = true;
    PUSH(shadow->arena, shadow->free, *id);
  }
  shadow->emptied.count = shadow->made.count = 0;
  shadow->step = step;
}

static bool is_in_flight(Entry entry) { return entry.use == USE_COPY || entry.use == USE_BORROW; }

static bool is_unfenced(Entry entry) {
  return entry.use == USE_UNFENCED || entry.use == USE_UNFENCED_READ;
}

static void draft_entry(Shadow *shadow, Entry entry) {
  const uint32_t *settled =
      is_unfenced(entry) ? shadow->clocks->settled.fenced : shadow->clocks->settled.of;
  if (!is_in_flight(entry) && !shadow->needs_handover && entry.time <= settled[entry.warp]) return;
  FOR_EACH (same, shadow->draft) {
    if (same->warp != entry.warp || same->use != entry.use) continue;
    if (entry.time >= same->time) *same = entry;
    return;
  }
  PUSH(shadow->arena, shadow->draft, entry);
}

static bool equals_draft(const Shadow *shadow, const History *history, bool written) {
  size_t bytes = (size_t)shadow->draft.count * sizeof(Entry);
  return history->written == written && history->entries.count == shadow->draft.count &&
         (bytes == 0 || memcmp(history->entries.at, shadow->draft.at, bytes) == 0);
}

// Turns the draft into a history. Bytes with different pasts often end up with the same one.
static uint32_t finish_draft(Shadow *shadow, bool written) {
  for (int i = 0; i < MIN(shadow->made.count, MAX_TWINS_COMPARED); i++)
    if (equals_draft(shadow, &shadow->histories.at[shadow->made.at[i]], written))
      return shadow->made.at[i];
  if (shadow->free.count == 0) {
    PUSH(shadow->arena, shadow->free, (uint32_t)shadow->histories.count);
    PUSH(shadow->arena, shadow->histories, (History){0});
  }
  uint32_t id = POP(shadow->free);
  History *history = &shadow->histories.at[id];
  Entries spare = history->entries;
  *history = (History){shadow->draft, written, .step = shadow->step, .next = {id, UNKNOWN}};
  shadow->draft = spare;
  PUSH(shadow->arena, shadow->made, id);
  return id;
}

static const Entry *find_entry(const History *history, int warp, Use use) {
  FOR_EACH (entry, history->entries)
    if (entry->warp == warp && entry->use == use) return entry;
  return NULL;
}

static Entry entry_for(const Shadow *shadow, const History *history, const Touch *touch) {
  Entry now = {shadow->clocks->at[touch->warp].of[touch->warp], touch->instruction,
               (uint16_t)touch->warp, (uint16_t)touch->use};
  const Entry *write = find_entry(history, touch->warp, USE_WRITE);
  if (now.use == USE_READ && write && write->time == now.time) now.use = USE_READ_BACK;
  return now;
}

static Entry after_change(Entry entry) {
  if (entry.use == USE_WRITE) entry.use = USE_OVERWRITTEN;
  if (entry.use == USE_READ_BACK) entry.use = USE_READ;
  return entry;
}

static bool is_store(Use use) { return use == USE_WRITE || use == USE_COPY; }

static bool is_wait(Use use) {
  return use == USE_LAND || use == USE_LAND_BULK || use == USE_RETURN;
}

// For two accesses to tensor memory that conflict, and that a wait has put in order. A warp's own
// loads and stores need no fence, nor does its pipeline's work among itself.
static HazardKind missing_handover(const Clocks *clocks, Entry now, Entry earlier) {
  bool is_piped = is_pipeline(clocks, now.warp);
  int warp = is_piped ? now.warp - pipeline_of(clocks, 0) : now.warp;
  if (!(is_piped || is_in_flight(now)) || earlier.warp == warp || earlier.warp == now.warp ||
      earlier.time <= clocks->taken[warp].of[earlier.warp])
    return HAZARD_NONE;
  bool is_handed = is_pipeline(clocks, earlier.warp) || // by tcgen05.commit
                   earlier.time <= clocks->at[warp].handed[earlier.warp];
  return is_handed ? HAZARD_NOT_TAKEN : HAZARD_NOT_HANDED;
}

static bool stores_copy(const Shadow *shadow, Entry now, Entry earlier) {
  return shadow->options.is_tritons && now.instruction == earlier.instruction &&
         now.use == USE_WRITE && !is_pipeline(shadow->clocks, now.warp);
}

static HazardKind conflict(const Shadow *shadow, Entry now, Proxy proxy, Entry earlier,
                           bool changes) {
  const Clock *clock = &shadow->clocks->at[now.warp];
  if (is_in_flight(earlier)) {
    bool reads = now.use == USE_READ || now.use == USE_BORROW;
    return changes || (earlier.use == USE_COPY ? reads : is_store(now.use)) ? HAZARD_OWNED
                                                                            : HAZARD_NONE;
  }
  if (is_unfenced(earlier)) {
    bool overtakes = now.use == USE_COPY ? shadow->options.fence_rule >= FENCES_AFTER_STORES
                                         : now.use == USE_BORROW && earlier.use == USE_UNFENCED;
    return proxy == PROXY_ASYNC && overtakes && earlier.time > clock->fenced[earlier.warp]
               ? HAZARD_UNFENCED
               : HAZARD_NONE;
  }
  if (!(RACES_WITH[now.use] & BIT(earlier.use)) || stores_copy(shadow, now, earlier))
    return HAZARD_NONE;
  if (earlier.time > clock->of[earlier.warp])
    return is_pipeline(shadow->clocks, earlier.warp) ? HAZARD_OWNED : HAZARD_RACE;
  return shadow->needs_handover ? missing_handover(shadow->clocks, now, earlier) : HAZARD_NONE;
}

static bool is_safe(const Shadow *shadow, const History *history, Entry now, Proxy proxy,
                    bool changes, Hazard *hazard) {
  FOR_EACH (entry, history->entries) {
    HazardKind kind =
        conflict(shadow, now, proxy, changes ? after_change(*entry) : *entry, changes);
    if (!kind) continue;
    *hazard = (Hazard){kind, 0, now.use, now.instruction, entry->warp, entry->instruction};
    return false;
  }
  if (history->written || is_store(now.use) || shadow->may_be_unwritten) return true;
  *hazard = (Hazard){.kind = HAZARD_UNWRITTEN, .instruction = now.instruction};
  return false;
}

// The entry in flight that a wait ends. Null if an equal copy has landed already, or if the bytes
// have been borrowed again since.
static const Entry *ended_by(const History *history, const Touch *wait) {
  if (wait->use != USE_RETURN) return find_entry(history, wait->warp, USE_COPY);
  const Entry *borrowing = find_entry(history, wait->warp, USE_BORROW);
  return borrowing && borrowing->time == wait->ticket ? borrowing : NULL;
}

// What is kept of an access. One that met a hazard stays as a read or an atomic, so that the write
// which it should have waited for is reported as its race.
static void draft_access(Shadow *shadow, const Touch *touch, Entry now, bool safe) {
  int engine = shadow->clocks->warps;
  // A pipeline's clock, and no wait, says when its access is over.
  bool is_piped = is_pipeline(shadow->clocks, now.warp);
  if ((!safe && now.use != USE_ATOMIC) || (is_piped && now.use == USE_BORROW)) now.use = USE_READ;
  switch (now.use) {
  case USE_LAND: now.use = USE_WRITE; break;
  case USE_RETURN: now.use = USE_READ; break;
  case USE_BORROW: now.time = touch->ticket; break;
  case USE_LAND_BULK:
    now = (Entry){shadow->clocks->at[engine].of[engine], now.instruction, (uint16_t)engine,
                  USE_WRITE};
    break;
  default: break;
  }
  draft_entry(shadow, now);
  if (!safe || !shadow->options.watches_proxies || touch->proxy != PROXY_GENERIC) return;
  if (touch->use == USE_WRITE ||
      (touch->use == USE_READ && shadow->options.fence_rule >= FENCES_AFTER_LOADS))
    draft_entry(shadow, (Entry){now.time, now.instruction, now.warp,
                                touch->use == USE_WRITE ? USE_UNFENCED : USE_UNFENCED_READ});
}

// The history that follows history `id`.
static uint32_t follow(Shadow *shadow, uint32_t id, const Touch *touch, bool changes, bool *safe,
                       Hazard *hazard) {
  const History *history = &shadow->histories.at[id];
  Entry now = entry_for(shadow, history, touch);
  const Entry *ended = is_wait(touch->use) ? ended_by(history, touch) : NULL;
  if (is_wait(touch->use) && !ended) return id;
  if (ended) now.instruction = ended->instruction;
  *safe = is_safe(shadow, history, now, touch->proxy, changes, hazard);
  bool takes_over = is_store(touch->use) || touch->proxy == PROXY_NONE;
  shadow->draft.count = 0;
  FOR_EACH (entry, history->entries)
    if (entry != ended && !(is_unfenced(*entry) && takes_over))
      draft_entry(shadow, changes ? after_change(*entry) : *entry);
  draft_access(shadow, touch, now, *safe);
  return finish_draft(shadow, history->written || *safe);
}

// Moves `size` bytes that have one history on to the next.
static bool touch_run(Shadow *shadow, const Touch *touch, uint32_t *ids, uint32_t size,
                      bool changes, Hazard *hazard) {
  uint32_t id = ids[0];
  History *history = &shadow->histories.at[id];
  if (history->step != touch->step) {
    history->step = touch->step;
    history->next[0] = history->next[1] = UNKNOWN;
  }
  bool safe = true;
  uint32_t next = history->next[changes];
  if (next == UNKNOWN) {
    next = follow(shadow, id, touch, changes, &safe, hazard);
    history = &shadow->histories.at[id];
    history->next[changes] = next;
  }
  for (uint32_t i = 0; i < size; i++) ids[i] = next;
  shadow->histories.at[next].bytes += size;
  history->bytes -= size;
  if (history->bytes == 0) PUSH(shadow->arena, shadow->emptied, id);
  return safe;
}

void shadow_forget(Shadow *shadow, uint32_t address, uint32_t size) {
  for (uint32_t *id = shadow->history_of + address; size--; *id++ = UNTOUCHED) {
    if (--shadow->histories.at[*id].bytes == 0) PUSH(shadow->arena, shadow->emptied, *id);
    shadow->histories.at[UNTOUCHED].bytes++;
  }
}

bool shadow_touch(Shadow *shadow, const Touch *touch, uint32_t address, uint32_t size,
                  const uint8_t *before, const uint8_t *after, Hazard *hazard) {
  if (touch->step != shadow->step) begin_step(shadow, touch->step);
  shadow->needs_handover =
      address >= shadow->options.shared_bytes &&
      (shadow->options.has_thread_fences || shadow->options.fence_rule == FENCES_OF_THE_ISA);
  shadow->may_be_unwritten = shadow->options.is_tritons &&
                             address >= shadow->options.shared_bytes && touch->use == USE_BORROW &&
                             !is_pipeline(shadow->clocks, touch->warp);
  uint32_t *ids = shadow->history_of + address;
  bool must_change = touch->use == USE_ATOMIC || is_store(touch->use);
  bool is_one_run = !after && size && !memcmp(ids, ids + 1, (size - 1) * sizeof *ids);
  for (uint32_t start = 0, end = is_one_run ? size : 1; start < size; start = end++) {
    bool changes = after ? before[start] != after[start] : must_change;
    while (end < size && ids[end] == ids[start] &&
           (!after || (before[end] != after[end]) == changes))
      end++;
    if (touch_run(shadow, touch, ids + start, end - start, changes, hazard)) continue;
    hazard->address = address + start;
    return false;
  }
  return true;
}
