// Compares a run's buffers with the answer's, element by element, as each one's certainty allows.
#include "debug/answer.h"

#include "utils/bits.h"
#include "utils/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
  Arena *arena;
  const Answer *answer;
  const Input *input; // Its buffer holds the answer.
  const Buffer *got;
  int width;
  bool unordered_agree;
} Comparison;

static uint64_t element(const Comparison *c, const Buffer *buffer, int64_t offset) {
  return load_bits(buffer->bytes + offset, c->width);
}

static ElementRecord record_at(const Comparison *c, int64_t offset) {
  return tracking_element(c->answer->tracking, c->input->buffer, offset);
}

#define FOR_ELEMENTS(offset, c)                                                                    \
  FOR_RUNS (run, (c)->input->buffer)                                                               \
    for (int64_t offset = run.begin; (offset) + (c)->width <= run.end; (offset) += (c)->width)

static int compare_words(const void *a, const void *b) {
  return (*(const uint64_t *)a > *(const uint64_t *)b) -
         (*(const uint64_t *)a < *(const uint64_t *)b);
}

// One pattern for all NaNs, whose payloads the IR leaves open.
static uint64_t canonical(DataType type, uint64_t bits) {
  return isnan(data_to_double(type, bits)) ? UINT64_MAX : bits;
}

static bool unordered_elements_agree(const Comparison *c) {
  DataType type = c->got->type;
  VEC(uint64_t) expected = {0}, got = {0};
  FOR_ELEMENTS(offset, c) {
    if (record_at(c, offset).certainty != CERTAINTY_UNORDERED) continue;
    PUSH(c->arena, expected, canonical(type, element(c, c->input->buffer, offset)));
    PUSH(c->arena, got, canonical(type, element(c, c->got, offset)));
  }
  if (got.count == 0) return true;
  qsort(expected.at, (size_t)got.count, sizeof *got.at, compare_words);
  qsort(got.at, (size_t)got.count, sizeof *got.at, compare_words);
  return !memcmp(expected.at, got.at, (size_t)got.count * sizeof *got.at);
}

static ElementState judge_element(const Comparison *c, int64_t offset,
                                  const ElementRecord *record) {
  DataType type = c->got->type;
  uint64_t expected = element(c, c->input->buffer, offset);
  uint64_t got = element(c, c->got, offset);
  ElementState agreed = exists(record->writer) ? ELEMENT_RIGHT : ELEMENT_UNTOUCHED;
  if (record->certainty == CERTAINTY_UNDEFINED)
    return exists(record->writer) ? ELEMENT_UNDEFINED : ELEMENT_UNTOUCHED;
  if (got == expected || canonical(type, got) == canonical(type, expected)) return agreed;
  if (record->certainty == CERTAINTY_UNORDERED && c->unordered_agree) return agreed;
  double apart = fabs(data_to_double(type, got) - data_to_double(type, expected));
  return record->certainty == CERTAINTY_INEXACT && apart <= record->radius ? agreed : ELEMENT_WRONG;
}

// In the shape of the buffer's file, if its elements are the kernel's.
static bool has_own_shape(const Comparison *c) {
  return c->input->path && c->input->array.rank > 1 && c->input->array.item_bytes == c->width;
}

static const char *position_text(const Comparison *c, int64_t index) {
  if (!has_own_shape(c)) return arena_format(c->arena, "[%" PRId64 "]", index);
  const Array *array = &c->input->array;
  Text text = {.arena = c->arena};
  uint64_t inner = array->count;
  for (int d = 0; d < array->rank; d++) {
    inner /= array->shape[d];
    text_format(&text, "%s%" PRIu64, d ? ", " : "", (uint64_t)index / inner % array->shape[d]);
  }
  return arena_format(c->arena, "[%s]", text.at);
}

// The length of a row of the tensor that an op stored; 1 for a scalar.
static int64_t stored_row_length(Op writer) {
  for (int i = 0; i < operand_count(writer); i++) {
    Type type = operand_type(writer, i);
    if (is_tensor(type) && rank_of(type) > 0) return dim_size(type, rank_of(type) - 1);
  }
  return 1;
}

// For a buffer with no shape of its own: how far apart the first store in it puts its rows, or its
// columns if those are further apart. 0 if the stores do not show that.
static int64_t stored_pitch(const Comparison *c) {
  ElementRecord first = {0};
  int64_t start = 0, length = 1;
  bool is_transposed = false;
  FOR_ELEMENTS(offset, c) {
    ElementRecord record = record_at(c, offset);
    if (!exists(record.writer) || (exists(first.writer) && !same(record.writer, first.writer)))
      continue;
    if (!exists(first.writer)) {
      first = record, start = offset, length = stored_row_length(record.writer);
      continue;
    }
    bool is_in_column = record.index % length == first.index % length;
    is_transposed |= is_in_column && offset - start == c->width;
    if (is_in_column != is_transposed) return (offset - start) / c->width;
  }
  return 0;
}

static int64_t map_columns(const Comparison *c) {
  const Array *array = &c->input->array;
  int64_t columns = has_own_shape(c) ? (int64_t)array->shape[array->rank - 1] : stored_pitch(c);
  return columns ? columns : MAP_SIDE;
}

static void start_map(const Comparison *c, ElementMap *map) {
  Extent extent = buffer_extent(c->input->buffer);
  int64_t count = MAX((extent.end - extent.begin) / c->width, 1);
  memset(map, 0, sizeof *map);
  map->first_index = extent.begin / c->width;
  map->columns = MIN(map_columns(c), count);
  map->rows = ceil_div(count, map->columns);
  map->cell_rows = ceil_div(map->rows, MAP_SIDE);
  map->cell_columns = ceil_div(map->columns, MAP_SIDE);
  map->height = (int)ceil_div(map->rows, map->cell_rows);
  map->width = (int)ceil_div(map->columns, map->cell_columns);
}

static void mark_on_map(ElementMap *map, int64_t index, ElementState state) {
  index -= map->first_index;
  uint8_t *cell =
      &map->cells[index / map->columns / map->cell_rows][index % map->columns / map->cell_columns];
  *cell = MAX(*cell, (uint8_t)state);
}

static FaultPlace source_of(Op writer) {
  SourceLine line = {""};
  FaultPlace place;
  if (exists(writer)) loc_source_line(op_loc(writer), &line);
  fault_place(&place, line.file, line.line, line.column);
  return place;
}

static void describe_element(const Comparison *c, int64_t offset, const ElementRecord *record,
                             WrongBuffer *wrong) {
  wrong->source = source_of(record->writer);
  wrong->index = offset / c->width;
  snprintf(wrong->name, sizeof wrong->name, "%s", c->got->name);
  snprintf(wrong->position, sizeof wrong->position, "%s", position_text(c, wrong->index));
  wrong->got = data_text(c->got->type, element(c, c->got, offset));
  wrong->expected = data_text(c->got->type, element(c, c->input->buffer, offset));
  wrong->allowed = record->radius;
  wrong->is_stray = !exists(record->writer);
}

static void compare_buffer(Comparison *c, WrongBuffer *wrong, Judgement *judgement) {
  wrong->wrong = wrong->written = 0;
  start_map(c, &wrong->map);
  c->unordered_agree = unordered_elements_agree(c);
  FOR_ELEMENTS(offset, c) {
    ElementRecord record = record_at(c, offset);
    ElementState state = judge_element(c, offset, &record);
    if (state == ELEMENT_UNTOUCHED) continue;
    mark_on_map(&wrong->map, offset / c->width, state);
    wrong->written++;
    ++*(state == ELEMENT_UNDEFINED ? &judgement->undefined : &judgement->compared);
    if (state == ELEMENT_WRONG && wrong->wrong++ == 0) describe_element(c, offset, &record, wrong);
  }
}

static void give_verdict(Arena *arena, Judgement *judgement) {
  const WrongBuffer *first = judgement->wrong_buffers;
  if (judgement->wrong_buffer_count == 0) {
    if (judgement->compared > 0 || judgement->undefined == 0) judgement->verdict = VERDICT_GOOD;
    else judgement_set(judgement, VERDICT_SKIPPED, "all that the kernel stores is undefined");
    return;
  }
  const char *allowance = first->is_stray      ? ", as the input never writes it"
                          : first->allowed > 0 ? arena_format(arena, " within %.2g", first->allowed)
                                               : "";
  judgement_set(judgement, VERDICT_WRONG_ANSWER,
                "%s%s is %s, but should be %s%s (%" PRId64 " of %" PRId64 " elements are wrong)",
                first->name, first->position, first->got.at, first->expected.at, allowance,
                first->wrong, first->written);
  judgement->fault.source = first->source;
}

// Makes each of two generated buffers as large as the other.
static bool cover(Buffer *buffer, const Buffer *other) {
  FOR_RUNS (run, other)
    if (!buffer_bytes(buffer, run.begin, (uint64_t)(run.end - run.begin))) return false;
  return true;
}

void answer_compare(const Answer *answer, const Memory *memory, Judgement *judgement) {
  Arena arena = {0};
  bool is_covered = true;
  FOR_EACH (input, answer->inputs.buffers) {
    Buffer *got = memory_buffer_near(memory, input->buffer->address);
    is_covered = is_covered && cover(input->buffer, got) && cover(got, input->buffer);
    if (!is_covered || judgement->wrong_buffer_count == MAX_WRONG_BUFFERS) break;
    Comparison c = {&arena, answer, input, got, data_bytes(got->type)};
    WrongBuffer *wrong = &judgement->wrong_buffers[judgement->wrong_buffer_count];
    compare_buffer(&c, wrong, judgement);
    judgement->wrong_buffer_count += wrong->wrong > 0;
  }
  give_verdict(&arena, judgement);
  if (!is_covered && !judgement->wrong_buffer_count)
    judgement_set(judgement, VERDICT_SKIPPED, "its buffers are too large to compare");
  arena_free(&arena);
}

bool answer_check_order(const Answer *answer, const Memory *memory, const Tracking *tracking,
                        Fault *fault) {
  FOR_EACH (input, answer->inputs.buffers) {
    const Buffer *got = memory_buffer_near(memory, input->buffer->address);
    Comparison c = {NULL, answer, input, got, data_bytes(got->type)};
    FOR_ELEMENTS(offset, &c) {
      ElementRecord now = tracking_element(tracking, got, offset);
      if (now.certainty != CERTAINTY_UNDEFINED || !exists(now.writer) ||
          record_at(&c, offset).certainty == CERTAINTY_UNDEFINED)
        continue;
      fault->source = source_of(now.writer);
      return fault_set(fault, FAULT_RACE,
                       "%s[%" PRId64 "] now depends on the order of threads (a missing barrier)",
                       got->name, offset / c.width);
    }
  }
  return true;
}
