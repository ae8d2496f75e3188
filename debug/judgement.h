// What became of one pass. Plain data, since a child process fills it.
#pragma once

#include "debug/device.h"
#include "exec/launch/fault.h"

typedef enum Verdict {
  VERDICT_NOT_RUN,
  VERDICT_UNCHANGED,
  VERDICT_GOOD,
  VERDICT_SKIPPED, // It could not be judged.
  // The rest are bad.
  VERDICT_CRASH,
  VERDICT_HANG,
  VERDICT_ERROR, // The pass reported a failure.
  VERDICT_INVALID_IR,
  VERDICT_WRONG_ANSWER,
  VERDICT_SANITIZER, // The kernel faulted.
  VERDICT_TEST_FAILED,
  VERDICT_COUNT,
} Verdict;

static inline bool verdict_is_bad(Verdict verdict) { return verdict >= VERDICT_CRASH; }
// "wrong answer"
const char *verdict_name(Verdict verdict);

enum { MAP_SIDE = 128, MAX_WRONG_BUFFERS = 4, NAME_BYTES = 128, OUTPUT_BYTES = 4096 };

// A cell of a map shows the greatest of its elements' states.
typedef enum ElementState {
  ELEMENT_UNTOUCHED,
  ELEMENT_UNDEFINED,
  ELEMENT_RIGHT,
  ELEMENT_WRONG,
} ElementState;

// A buffer seen as rows, in cells of several elements if it is large.
typedef struct ElementMap {
  int64_t first_index, rows, columns, cell_rows, cell_columns;
  int height, width;
  uint8_t cells[MAP_SIDE][MAP_SIDE];
} ElementMap;

typedef struct WrongBuffer {
  char name[NAME_BYTES];
  int64_t wrong, written; // Counts of elements.
  // The first wrong element.
  int64_t index;
  char position[NAME_BYTES]; // "[3, 17]"
  DataText got, expected;
  double allowed;
  bool is_stray;     // The input does not write it.
  FaultPlace source; // Of the store that writes it.
  ElementMap map;
} WrongBuffer;

typedef struct Judgement {
  Verdict verdict;
  bool was_run; // On `device`.
  Device device;
  int status;                  // Of a process that crashed, or a test that failed.
  Fault fault;                 // Its message explains any verdict that is bad or skipped.
  char output[OUTPUT_BYTES];   // What the pass or the test printed.
  int64_t compared, undefined; // Counts of written elements.
  int wrong_buffer_count;
  WrongBuffer wrong_buffers[MAX_WRONG_BUFFERS];
} Judgement;

void judgement_set(Judgement *judgement, Verdict verdict, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
