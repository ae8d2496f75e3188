// Doubts in global memory. Each element of a buffer that was written has a cell, which also says
// who wrote it. Two elements of tensors may belong to two threads, so with no barrier between them
// their accesses to one address come in either order.
#include "exec/ref/doubt.h"

enum { CELLS_PER_PAGE = 1024 };

typedef struct {
  Doubt doubt;
  Op writer;
  int64_t index; // of the element in the writer's tensor
  uint64_t interval, program;
} Cell;

struct Tracking {
  Arena *arena;
  bool programs_race;
  Map pages;
  Map scattered;  // the buffers that were written at open addresses
  bool diverged;  // some program may write where it did not in this run
  uint64_t clock; // gives out the names of programs and intervals
  uint64_t steps;
};

Tracking *tracking_create(Arena *arena, bool programs_race) {
  Tracking *tracking = NEW(arena, Tracking, 1);
  *tracking = (Tracking){arena, programs_race, {.arena = arena}, {.arena = arena}};
  return tracking;
}

uint64_t tracking_steps(const Tracking *tracking) { return tracking->steps; }

void ref_track_barrier(Interpreter *in) { in->tracker->interval = ++in->tracker->tracking->clock; }

void ref_track_program_start(Interpreter *in) {
  *in->tracker = (Tracker){.tracking = in->tracker->tracking};
  ref_track_barrier(in);
  in->tracker->program = in->tracker->interval;
}

void ref_track_program_end(Interpreter *in) {
  Tracking *tracking = in->tracker->tracking;
  tracking->steps = MAX(tracking->steps, in->launch->step_limit - in->steps_left);
}

void ref_track_divergence(Interpreter *in) {
  in->tracker->diverged = in->tracker->tracking->diverged = true;
}

// Cells

static const void *key_of(uint64_t number) {
  return (const void *)(uintptr_t)number; // NOLINT(performance-no-int-to-ptr)
}

static uint64_t page_start(uint64_t address, uint64_t width) {
  return address & ~(width * CELLS_PER_PAGE - 1);
}

// NULL if nothing near it was written.
static Cell *find_cell(const Tracking *tracking, uint64_t address, uint64_t width) {
  uint64_t start = page_start(address, width);
  Cell *page = map_get(&tracking->pages, key_of(start));
  return page ? &page[(address - start) / width] : NULL;
}

static Cell *make_cell(Tracking *tracking, uint64_t address, uint64_t width) {
  if (!find_cell(tracking, address, width))
    map_put(&tracking->pages, key_of(page_start(address, width)),
            NEW(tracking->arena, Cell, CELLS_PER_PAGE));
  return find_cell(tracking, address, width);
}

ElementRecord tracking_element(const Tracking *tracking, const Buffer *buffer, int64_t offset) {
  const Cell *cell =
      find_cell(tracking, buffer->address + (uint64_t)offset, (uint64_t)data_bytes(buffer->type));
  Cell own = cell ? *cell : (Cell){0};
  ElementRecord record = {CERTAINTY_EXACT, doubt_radius(own.doubt), own.writer, own.index};
  if (own.doubt & DOUBT_INEXACT) record.certainty = CERTAINTY_INEXACT;
  if (own.doubt & DOUBT_UNORDERED) record.certainty = CERTAINTY_UNORDERED;
  if (isinf(record.radius) || (record.radius > 0 && own.doubt & DOUBT_UNORDERED) ||
      set_has(&tracking->scattered, buffer) || (tracking->diverged && !exists(own.writer)))
    record.certainty = CERTAINTY_UNDEFINED;
  return record;
}

// One element's access. A pointer of another type than its buffer covers several cells or a part.
typedef struct {
  const Buffer *buffer; // NULL if there is none at the address
  uint64_t address, end, width;
  bool is_active, is_open; // open: another run may skip it, or make it, or make it elsewhere
  bool is_reinterpreted;
} Reach;

static Reach reach_of(const Interpreter *in, const Transfer *transfer, int64_t i) {
  uint64_t address = transfer->addresses->at[i];
  const Buffer *buffer = memory_buffer_near(in->worker->memory.memory, address);
  bool is_active = !transfer->mask || transfer->mask->at[i];
  return (Reach){.buffer = buffer,
                 .address = address,
                 .end = address + (uint64_t)data_bytes(transfer->type),
                 .width = buffer ? (uint64_t)data_bytes(buffer->type) : 1,
                 .is_active = is_active,
                 .is_open = radius_in_place(doubt_at(transfer->mask, i)) > 0 ||
                            (is_active && radius_in_place(doubt_at(transfer->addresses, i)) > 0),
                 .is_reinterpreted = buffer && buffer->type != transfer->type};
}

static Doubt reinterpreted(const Reach *reach, Doubt doubt) {
  return reach->is_reinterpreted && doubt & ~DOUBT_FUSIBLE ? DOUBT_UNDEFINED : doubt;
}

static bool races(const Tracker *tracker, const Cell *cell, int64_t index) {
  if (!exists(cell->writer)) return false;
  if (cell->program != tracker->program) return tracker->tracking->programs_race;
  return cell->interval == tracker->interval && cell->index != index;
}

static Doubt read_cells(const Tracker *tracker, const Reach *reach, int64_t index, bool is_atomic) {
  Doubt doubt = 0;
  for (uint64_t at = reach->address; reach->buffer && at < reach->end; at += reach->width) {
    const Cell *cell = find_cell(tracker->tracking, at, reach->width);
    if (!cell) continue;
    if (cell->doubt & DOUBT_UNORDERED || (!is_atomic && races(tracker, cell, index)))
      return DOUBT_UNDEFINED;
    doubt = doubt_of_either(doubt, cell->doubt);
  }
  bool is_scattered = reach->buffer && set_has(&tracker->tracking->scattered, reach->buffer);
  return is_scattered ? DOUBT_UNDEFINED : reinterpreted(reach, doubt);
}

// `may_race`: whether the order of this write and an earlier one would matter.
static void write_cells(const Tracker *tracker, const Reach *reach, int64_t index, Doubt doubt,
                        bool may_race) {
  doubt = reinterpreted(reach, doubt) & ~DOUBT_FUSIBLE;
  if (tracker->diverged || reach->is_open) doubt = DOUBT_UNDEFINED;
  bool is_part = reach->end - reach->address < reach->width;
  for (uint64_t at = reach->address; reach->buffer && at < reach->end; at += reach->width) {
    Cell *cell = make_cell(tracker->tracking, at, reach->width);
    bool is_raced = !is_part && races(tracker, cell, index);
    Doubt kept = is_part || is_raced ? cell->doubt : 0;
    *cell = (Cell){is_raced && may_race ? DOUBT_UNDEFINED : doubt_of_either(doubt, kept),
                   tracker->step->op, index, tracker->interval, tracker->program};
  }
}

// Accesses

static void note_open_address(const Interpreter *in, const Transfer *transfer, const Reach *reach,
                              int64_t i) {
  if (reach->buffer && radius_in_place(doubt_at(transfer->addresses, i)) > 0)
    set_add(&in->tracker->tracking->scattered, reach->buffer);
}

void ref_track_load(Interpreter *in, const Transfer *transfer, const Tensor *other,
                    Tensor *result) {
  const Step *step = in->tracker->step;
  bool pads = other || step->kind != OP_TT_LOAD || type_is_block_pointer(operand_type(step->op, 0));
  for (int64_t i = 0; i < result->count; i++) {
    Reach reach = reach_of(in, transfer, i);
    Doubt doubt = pads ? doubt_at(other, i) : DOUBT_UNDEFINED;
    if (reach.is_active) doubt = read_cells(in->tracker, &reach, i, false);
    set_doubt(in, result, i, reach.is_open ? DOUBT_UNDEFINED : doubt);
  }
}

static bool changes_memory(const Interpreter *in, const Reach *reach, uint64_t bits) {
  uint64_t size = reach->end - reach->address;
  const uint8_t *host = memory_access(&in->worker->memory, reach->address, size, ACCESS_READ);
  return !host || load_bits(host, (int)size) != bits;
}

void ref_track_store(Interpreter *in, const Transfer *transfer, const Tensor *values) {
  Arena arena = {0};
  Map stored = {.arena = &arena}; // from an address to the value that this store has put there
  bool stores_all = true;
  for (int64_t i = 0; transfer->mask && i < values->count; i++)
    stores_all &= transfer->mask->at[i] != 0;
  for (int64_t i = 0; i < values->count; i++) {
    Reach reach = reach_of(in, transfer, i);
    if (!reach.buffer || (!reach.is_active && !reach.is_open)) continue;
    note_open_address(in, transfer, &reach, i);
    const uint64_t *earlier = map_get(&stored, key_of(reach.address));
    map_put(&stored, key_of(reach.address), &values->at[i]);
    bool differs = earlier ? *earlier != values->at[i] : changes_memory(in, &reach, values->at[i]);
    Doubt doubt = doubt_at(values, i);
    if (doubt & DOUBT_UNORDERED && !stores_all) doubt = DOUBT_UNDEFINED;
    write_cells(in->tracker, &reach, i, doubt, differs);
  }
  arena_free(&arena);
}

static Doubt sum_doubt(DataType type, const uint64_t bits[2], double radius) {
  double size = 0;
  for (int i = 0; i < 2; i++)
    if (isfinite(data_to_double(type, bits[i]))) size += fabs(data_to_double(type, bits[i]));
  radius += size * ref_epsilon(type);
  // The radius has grown with every term, so past this they may overflow in another order.
  if (radius >= ref_largest(type) * ref_epsilon(type)) return DOUBT_UNDEFINED;
  // In f32 each operand, and the sum, is flushed if it is subnormal.
  return doubt_within(radius + (type == DATA_F32 && size > 0 ? 3 * ref_least_normal(type) : 0));
}

static Doubt updated_doubt(DataType type, Update update, const uint64_t bits[2],
                           const Doubt doubts[2]) {
  double radius = radius_in_place(doubts[0]) + radius_in_place(doubts[1]);
  if (update == UPDATE_ADD && data_is_float(type)) return sum_doubt(type, bits, radius);
  if (radius == 0) return (doubts[0] | doubts[1]) & DOUBT_INEXACT;
  bool is_monotone = update == UPDATE_ADD || update == UPDATE_MIN || update == UPDATE_MAX ||
                     update == UPDATE_EXCHANGE;
  return is_monotone ? doubt_within(radius) : DOUBT_UNDEFINED;
}

void ref_track_update(Interpreter *in, const Transfer *transfer, Update update,
                      const Tensor *values, const Tensor *expected, Tensor *olds) {
  const Tracker *tracker = in->tracker;
  bool commutes = update < UPDATE_INCREMENT;
  bool others_race = tracker->tracking->programs_race && launch_program_count(in->launch) > 1;
  Arena arena = {0};
  Map seen = {.arena = &arena};
  Map contended = {.arena = &arena};
  for (int64_t i = 0; i < values->count; i++) {
    Reach reach = reach_of(in, transfer, i);
    if (reach.is_active && !set_add(&seen, key_of(reach.address)))
      set_add(&contended, key_of(reach.address));
  }
  for (int64_t i = 0; i < values->count; i++) {
    Reach reach = reach_of(in, transfer, i);
    bool is_first = reach.is_active && !reach.is_open && !others_race &&
                    !set_has(&contended, key_of(reach.address));
    set_doubt(in, olds, i, is_first ? read_cells(tracker, &reach, i, false) : DOUBT_UNDEFINED);
    if (!reach.is_active && !reach.is_open) continue;
    note_open_address(in, transfer, &reach, i);
    Doubt doubts[] = {read_cells(tracker, &reach, i, true), doubt_at(values, i)};
    Doubt doubt =
        updated_doubt(transfer->type, update, (uint64_t[]){olds->at[i], values->at[i]}, doubts);
    if (expected && radius_in_place(doubts[0]) + radius_in_place(doubt_at(expected, i)) > 0)
      doubt = DOUBT_UNDEFINED;
    write_cells(tracker, &reach, i, doubt, !commutes);
  }
  arena_free(&arena);
}
