// An instruction's shape fixes which cell each lane of a warp gets, so a layout suits one shape or
// none. A thread for each row, as in
//
//   lanes: rows 1, 2, 4, 8, 16    warps: rows 32, 64    registers: columns 1, 2, 4, 8, 16, 32
//
// takes two 32x32b.x32, the second 32 columns further on.
#include "gpu/tensor_access.h"

#include "utils/bits.h"

// TUNING: not measured. Short instructions let the first registers be used, and so be free again,
// before the last are loaded.
enum { MAX_WORD_BITS = 5 };

typedef struct Cell {
  int lane, column;
} Cell;

typedef struct AccessShape {
  const char *name;
  int columns;
  Cell lanes[LANE_BITS], registers[2]; // A {0} is missing; among the lanes, it may be any column.
} AccessShape;

// clang-format off
static const AccessShape shapes[] = {
    {"32x32b",   1, {{1}, {2}, {4}, {8}, {16}}},
    {"16x32bx2", 1, {{1}, {2}, {4}, {8}}},
    {"16x64b",   2, {{8}, {0, 1}, {1}, {2}, {4}}},
    {"16x128b",  4, {{0, 1}, {0, 2}, {1}, {2}, {4}}, {{8}}},
    {"16x256b",  8, {{0, 2}, {0, 4}, {1}, {2}, {4}}, {{0, 1}, {8}}},
};
// clang-format on

typedef struct Match {
  const Layout *layout;
  const TensorPlacement *placement;
  TensorAccess access;
} Match;

static uint32_t place_of(const Match *m, Cell cell) {
  return (uint32_t)(cell.lane * TMEM_LANE_STEP +
                    (cell.column * TMEM_COLUMN_BYTES << m->access.packs));
}

static uint32_t place_of_element(const Match *m, uint32_t element) {
  return bases_apply(&m->placement->places, element);
}

// The element bit that has this place; 0 if none has.
static uint32_t element_at(const Match *m, uint32_t place) {
  return bases_invert(&m->placement->places, place);
}

static bool is_in_registers(const Match *m, uint32_t element) {
  return element && bases_find(&m->layout->registers, element) >= 0;
}

static bool lies_at(const Match *m, uint32_t element, Cell cell) {
  uint32_t place = place_of(m, cell);
  return element ? place_of_element(m, element) == place : (m->placement->copies & place) != 0;
}

static bool match_word(Match *m) {
  uint32_t bytes = (uint32_t)m->placement->element_bytes;
  if (m->access.packs && (bytes != 2 || element_at(m, bytes) || !element_at(m, TMEM_COLUMN_BYTES)))
    return false;
  for (uint32_t step = bytes; step < TMEM_COLUMN_BYTES; step *= 2) {
    uint32_t element = element_at(m, step << m->access.packs);
    if (element && !is_in_registers(m, element)) return false;
    bases_push(&m->access.in_word, element);
  }
  return true;
}

static bool match_lanes(Match *m, const AccessShape *shape) {
  for (int bit = 0; bit < LANE_BITS; bit++) {
    uint32_t element = m->layout->lanes.at[bit], place = place_of_element(m, element);
    if (place_of(m, shape->lanes[bit])) {
      if (!lies_at(m, element, shape->lanes[bit])) return false;
    } else {
      if (place >= TMEM_LANE_STEP) return false;
      m->access.half_offset = (int)tmem_address(place);
    }
  }
  return true;
}

static bool match_warps(Match *m) {
  for (int bit = 0; bit < m->layout->warps.count; bit++) {
    uint32_t element = m->layout->warps.at[bit];
    Cell quarter = {WARP_SIZE << bit};
    bool chooses_quarter = 1 << bit < TMEM_WARPS;
    if (chooses_quarter && !lies_at(m, element, quarter)) return false;
    bases_push(&m->access.warps,
               tmem_address(chooses_quarter ? place_of(m, quarter) : place_of_element(m, element)));
  }
  return 1 << m->layout->warps.count >= TMEM_WARPS;
}

static bool take_word(Match *m, Cell cell) {
  uint32_t element = element_at(m, place_of(m, cell));
  if (!is_in_registers(m, element)) return false;
  bases_push(&m->access.words, element);
  return true;
}

static bool match_registers(Match *m, const AccessShape *shape) {
  TensorAccess *access = &m->access;
  for (int i = 0; i < COUNT_OF(shape->registers); i++)
    if (place_of(m, shape->registers[i]) && !take_word(m, shape->registers[i])) return false;
  while (access->words.count < MAX_WORD_BITS &&
         take_word(m, (Cell){0, shape->columns * access->repeats}))
    access->repeats *= 2;
  uint32_t taken = bases_mask(&access->in_word) | bases_mask(&access->words);
  access->outer = bases_within(&m->layout->registers, ~taken);
  return true;
}

static bool stays_in_blocks(const Layout *layout, const TensorPlacement *placement) {
  return bases_invert(&placement->places, UINT32_MAX) ==
         (low_mask(placement->places.count) & ~bases_mask(&layout->blocks));
}

bool plan_tensor_access(const Layout *layout, const TensorPlacement *placement,
                        TensorAccess *access) {
  for (int packs = 1; packs >= 0 && stays_in_blocks(layout, placement); packs--)
    for (const AccessShape *shape = shapes; shape != shapes + COUNT_OF(shapes); shape++) {
      Match m = {layout, placement, {shape->name, 1, packs, -1}};
      if (!match_word(&m) || !match_lanes(&m, shape) || !match_warps(&m) ||
          !match_registers(&m, shape))
        continue;
      *access = m.access;
      return true;
    }
  return false;
}
