// Each word remembers its last write and two of its reads, in a cache of pages. What is forgotten
// can hide a race, but never makes one up.
#include "exec/sim/races.h"

#include "exec/sim/sightings.h"

enum { WORD_BYTES = 4, PAGE_WORDS = 64, PAGE_BYTES = WORD_BYTES * PAGE_WORDS, PAGES = 1 << 14 };

typedef enum { MARK_READ, MARK_WRITE, MARK_SAME_VALUE, MARK_ATOMIC } MarkKind;

// One thread's access to a word.
typedef struct {
  uint32_t program; // counting the worker's from 1
  uint32_t time;    // on its warp's clock; of a bulk copy, its number among the sightings
  unsigned instruction : 31, is_bulk : 1;
  unsigned thread : 12, warp_syncs : 14, bytes : 4, kind : 2; // `bytes` has a bit for each
} Mark;

typedef struct {
  Mark write, reads[2];
  uint32_t reading_warps; // a bit for each that may have read it
} Word;

typedef struct {
  uint64_t number;
  bool has_forgotten;
  Word words[PAGE_WORDS];
} Page;

typedef struct {
  uint32_t at[3];
} ProgramId;

struct Races {
  Arena *arena;
  Page **pages; // by a hash of their numbers
  VEC(ProgramId) programs;
  bool has_listened; // to other programs, which may have told this one that they are done
  bool *is_written, *is_aliased; // by slot
  uint32_t warp_syncs[MAX_CLUSTER_WARPS];
};

Races *races_create(Arena *arena, const Grid *grid) {
  const Launch *launch = grid->launch;
  size_t slots = memory_buffer_count(launch->memory) + 1;
  Races *races = NEW(arena, Races, 1);
  *races = (Races){arena, NEW(arena, Page *, PAGES), .is_written = NEW(arena, bool, slots),
                   .is_aliased = NEW(arena, bool, slots)};
  bool *is_passed = NEW(arena, bool, slots);
  for (size_t i = 0; i < launch->argument_count; i++) {
    uint64_t slot = launch->arguments[i].bits >> SLOT_BITS;
    if (launch->arguments[i].kind == PARAMETER_SCALAR || slot >= slots) continue;
    races->is_aliased[slot] = is_passed[slot];
    is_passed[slot] = true;
  }
  return races;
}

void races_start_program(Races *races, const uint32_t id[3]) {
  PUSH(races->arena, races->programs, (ProgramId){{id[0], id[1], id[2]}});
  races->has_listened = false;
}

void races_sync_warp(Races *races, int warp) { races->warp_syncs[warp]++; }

static Page *page_at(Races *races, uint64_t address) {
  uint64_t number = address / PAGE_BYTES;
  Page **page = &races->pages[(number + hash_combine(0, address >> SLOT_BITS)) % PAGES];
  if (!*page) *page = NEW(races->arena, Page, 1);
  else if ((*page)->number != number) **page = (Page){.has_forgotten = true};
  (*page)->number = number;
  return *page;
}

// An access that is being checked.
typedef struct {
  Step *step;
  Races *races;
  Mark mark;
  bool is_global, is_aliased;
  uint64_t address; // of the word; in shared memory, from the start of the program's
} Watched;

// Within a block, Triton leaves the order of bulk copies to the hardware, against the ISA.
static bool is_copy_unordered(const Watched *now, const Mark *earlier) {
  const Program *program = now->step->program;
  int other = earlier->thread / LANES;
  if (program->warps[other].block == now->step->warp->block &&
      program->grid->launch->fence_rule < FENCES_OF_THE_ISA)
    return false;
  if (earlier->is_bulk) return !sightings_show_end(now->step, earlier->time);
  return earlier->time > clocks_time(program->clocks, now->step->warp->index, other);
}

static bool is_unordered(const Watched *now, const Mark *earlier) {
  const Mark *mine = &now->mark;
  if (earlier->program != mine->program) return now->is_global && !now->races->has_listened;
  if (earlier->is_bulk || mine->is_bulk) return is_copy_unordered(now, earlier);
  if (earlier->thread == mine->thread) return false;
  int warp = mine->thread / LANES, other = earlier->thread / LANES;
  if (warp == other) return earlier->time == mine->time && earlier->warp_syncs == mine->warp_syncs;
  return now->is_global && earlier->time > clocks_time(now->step->program->clocks, warp, other);
}

static bool report_race(const Watched *now, const Mark *earlier) {
  Step *step = now->step;
  const Instruction *other = &module_of(step)->code.at[earlier->instruction];
  const char *mine = step->instruction->reading->mnemonic, *theirs = other->reading->mnemonic;
  PlaceText there = ptx_place_text(module_of(step), other);
  Arena *arena = now->races->arena;
  const Buffer *buffer = memory_buffer_near(step->program->grid->launch->memory, now->address);
  const char *place =
      now->is_global
          ? arena_format(arena, "global-memory race at byte %lld of '%s'",
                         (long long)(now->address - buffer->address), buffer->name)
          : arena_format(arena, "shared-memory race at address 0x%x", (unsigned)now->address);
  if (earlier->program == now->mark.program && (earlier->is_bulk || now->mark.is_bulk))
    return fault_set(fault_of(step), FAULT_RACE,
                     "%s: nothing orders this %s by block %d after the %s%s by block %d (%s)",
                     place, mine, step->warp->block->rank, earlier->is_bulk ? "end of the " : "",
                     theirs, step->program->warps[earlier->thread / LANES].block->rank, there.at);
  if (earlier->program == now->mark.program)
    return fault_set(
        fault_of(step), FAULT_RACE,
        "%s: no barrier lies between this %s by thread %d and the %s by thread %d (%s)", place,
        mine, now->mark.thread, theirs, earlier->thread, there.at);
  const uint32_t *id = now->races->programs.at[earlier->program - 1].at;
  return fault_set(fault_of(step), FAULT_RACE,
                   "%s: nothing orders this %s after the %s by program (%u, %u, %u) (%s)", place,
                   mine, theirs, id[0], id[1], id[2], there.at);
}

static uint32_t warp_bit(const Mark *mark) { return 1U << mark->thread / LANES % 32; }

// Where two parameters share a buffer, a warp may replace what it has loaded. Threads that load a
// copy of that and never use it may run beside it.
static bool races_with(const Watched *now, const Word *word, const Mark *earlier, unsigned bytes) {
  if (!(earlier->bytes & bytes) || !is_unordered(now, earlier)) return false;
  const Mark *write = earlier->kind == MARK_READ ? &now->mark : earlier;
  bool one_reads = earlier->kind == MARK_READ || now->mark.kind == MARK_READ;
  bool is_in_place = now->is_aliased && word->reading_warps & warp_bit(write);
  return !(one_reads && is_in_place && earlier->program == now->mark.program);
}

static bool watch_read(const Watched *now, Word *word) {
  if (word->write.kind != MARK_SAME_VALUE && races_with(now, word, &word->write, now->mark.bytes))
    return report_race(now, &word->write);
  word->reading_warps |= now->mark.is_bulk ? UINT32_MAX : warp_bit(&now->mark);
  word->reads[word->reads[0].bytes && is_unordered(now, &word->reads[0])] = now->mark;
  return true;
}

// Storing the value that is there already disturbs nobody.
static bool watch_write(const Watched *now, Word *word, unsigned changed) {
  bool are_atomic = now->mark.kind == MARK_ATOMIC && word->write.kind == MARK_ATOMIC;
  bool are_copies = !now->is_global && now->mark.instruction == word->write.instruction &&
                    now->step->program->grid->launch->metadata.is_tritons;
  if (!are_atomic && !are_copies && races_with(now, word, &word->write, changed))
    return report_race(now, &word->write);
  for (int i = 0; i < COUNT_OF(word->reads); i++)
    if (races_with(now, word, &word->reads[i], changed)) return report_race(now, &word->reads[i]);
  word->write = now->mark;
  if (!changed) word->write.kind = MARK_SAME_VALUE;
  return true;
}

static bool watch_words(Watched *now, const Request *request, uint64_t address,
                        const uint8_t *bytes) {
  unsigned size = MIN(request->size, WORD_BYTES), first = address % WORD_BYTES;
  for (uint32_t done = 0; done < request->size; done += size) {
    now->address = address + done;
    size = MIN(size, request->size - done);
    now->mark.bytes = (unsigned)low_mask((int)size) << first;
    unsigned changed = request->stored ? 0 : now->mark.bytes;
    for (unsigned i = 0; request->stored && i < size; i++)
      changed |= (unsigned)(bytes[done + i] != request->stored[done + i]) << (first + i);
    Page *page = page_at(now->races, now->address);
    Word *word = &page->words[now->address / WORD_BYTES % PAGE_WORDS];
    if (page->has_forgotten) word->reading_warps = UINT32_MAX;
    if (!(request->use == USE_READ ? watch_read(now, word) : watch_write(now, word, changed)))
      return false;
  }
  return true;
}

// After the first program, a buffer that none has written is taken to be only read.
static bool is_worth_watching(Step *step, Races *races, Use use, uint64_t slot) {
  if (step->program->grid->launch->ignores_global_races) return false;
  races->is_written[slot] |= use != USE_READ;
  return races->is_written[slot] || races->is_aliased[slot] || races->programs.count == 1;
}

static Mark mark_of(const Step *step, const Request *request, unsigned lane) {
  const Races *races = step->program->races;
  int warp = step->warp->index;
  return (Mark){(uint32_t)races->programs.count,
                clocks_time(step->program->clocks, warp, warp),
                (uint32_t)(step->instruction - module_of(step)->code.at),
                .thread = (unsigned)warp * LANES + lane,
                .warp_syncs = races->warp_syncs[warp],
                .kind = request->use == USE_ATOMIC ? MARK_ATOMIC
                        : request->stored          ? MARK_WRITE
                                                   : MARK_READ};
}

bool sim_watch(Step *step, const Request *request, unsigned lane, uint64_t address,
               const uint8_t *bytes) {
  Races *races = step->program->races;
  Space space = request->space == SPACE_GENERIC ? space_at(address) : request->space;
  bool is_global = space == SPACE_GLOBAL, is_atomic = request->use == USE_ATOMIC;
  // Volatile and ordered accesses, and swaps, are how threads are meant to meet.
  bool is_signal =
      is_atomic ? step->modifiers->mode == MODE_CAS : has_flag(step->modifiers, FLAG_POLLS);
  races->has_listened |= is_global && (is_signal || is_atomic);
  uint64_t slot = address >> SLOT_BITS;
  if (is_signal ||
      !(is_global ? is_worth_watching(step, races, request->use, slot) : space == SPACE_SHARED))
    return true;
  Watched now = {step, races, mark_of(step, request, lane), is_global,
                 is_global && races->is_aliased[slot]};
  return watch_words(&now, request, is_global ? address : shared_offset(step, bytes), bytes);
}

bool sim_watch_copy(Step *step, const Request *request, unsigned lane, uint64_t address,
                    const uint8_t *bytes) {
  Races *races = step->program->races;
  uint64_t slot = address >> SLOT_BITS;
  races->has_listened |= request->use == USE_ATOMIC;
  if (!is_worth_watching(step, races, request->use, slot)) return true;
  Watched now = {step, races, mark_of(step, request, lane), true, races->is_aliased[slot]};
  now.mark.is_bulk = true;
  now.mark.time = sightings_current(step->program->sightings);
  return watch_words(&now, request, address, bytes);
}
